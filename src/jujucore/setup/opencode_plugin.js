// Tells JUJU what opencode does, so that `juju rewind` can take it back.
// `juju install opencode` rewrites this file, and `--remove` deletes it.
import { spawn } from "node:child_process"

const JUJU = {}

// Resolves once the hook has ended, however it ended: an error here would block opencode's tool.
const runHook = (event) =>
  new Promise((done) => {
    const [program, ...args] = JUJU.command
    const hook = spawn(program, args, {
      env: { ...process.env, ...JUJU.env },
      stdio: ["pipe", "ignore", "ignore"],
    })
    const limit = setTimeout(() => hook.kill("SIGKILL"), JUJU.timeoutMs)
    const finish = () => done(clearTimeout(limit))
    hook.on("error", finish).on("exit", finish)
    hook.stdin.on("error", () => {}).end(JSON.stringify(event))
  })

const neverThrowing =
  (handler) =>
  async (...given) => {
    try {
      await handler(...given)
    } catch {}
  }

export const Juju = async ({ client, directory }) => {
  // With a copy in the project and one for the user, only the one that is loaded last reports.
  const reporters = (globalThis[Symbol.for("juju.reporters")] ??= new Map())
  const self = Symbol()
  reporters.set(directory, self)

  const parents = new Map()
  const turns = new Map()

  const topOf = async (session) => {
    if (!parents.has(session)) {
      // A session that was resumed has not been seen to start.
      const found = await Promise.resolve()
        .then(() => client.session.get({ path: { id: session } }))
        .catch(() => undefined)
      parents.set(session, found?.data?.parentID)
    }
    return parents.get(session) ? topOf(parents.get(session)) : session
  }

  const send = async (name, session, fields) => {
    if (reporters.get(directory) !== self) return
    const top = await topOf(session)
    await runHook({
      hook_event_name: name,
      session_id: top,
      agent_id: top === session ? undefined : session,
      turn_id: turns.get(top),
      cwd: directory,
      ...fields,
    })
  }

  const sendTool = (name, call, args) =>
    send(name, call.sessionID, { tool_name: call.tool, tool_input: args, tool_use_id: call.callID })

  return {
    "chat.message": neverThrowing(async ({ sessionID }, { message, parts }) => {
      if ((await topOf(sessionID)) === sessionID) turns.set(sessionID, message?.id)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      await send("UserPromptSubmit", sessionID, { prompt: typed.map((part) => part.text).join("\n") })
    }),
    "tool.execute.before": neverThrowing((call, { args }) => sendTool("PreToolUse", call, args)),
    "tool.execute.after": neverThrowing((call) => sendTool("PostToolUse", call, call.args)),
    event: neverThrowing(async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        parents.set(properties.info.id, properties.info.parentID)
        if (!properties.info.parentID) await send("SessionStart", properties.info.id)
      } else if (type === "session.idle") {
        await send("Stop", properties.sessionID)
      } else if (type === "message.part.updated" && properties.part.state?.status === "error") {
        // A tool that fails has no after-event.
        await sendTool("PostToolUse", properties.part, properties.part.state.input)
      }
    }),
  }
}
