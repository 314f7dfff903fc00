// A TypeScript SDK's own OAuth client. It writes each line of its input to the file `a`, and says
// what it wants of the browser and what it has done, a line each.

import { createInterface } from "node:readline";

const [era, address] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  era === "modern"
    ? await import("@modelcontextprotocol/client")
    : {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      };

const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const kept = {};
const redirectUrl = "http://127.0.0.1:5001/cb";
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: era, redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  redirectToAuthorization: (url) => console.log(url.href),
};
for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
  authProvider[name] = () => kept[name];
  authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => void (kept[name] = value);
}

const transport = () => new StreamableHTTPClientTransport(new URL(address), { authProvider });
const newClient = () => new Client({ name: era, version: "1" }, era === "modern" ? { versionNegotiation: { mode: "auto" } } : {});

const first = transport();
await newClient().connect(first).catch(() => {});
const answer = new URL((await input.next()).value).searchParams;
await first.finishAuth(era === "modern" ? answer : answer.get("code"));

const client = newClient();
await client.connect(transport());
await client.listTools();
for await (const content of input) {
  // Several at once, so that their refreshes compete.
  const overview = () => client.callTool({ name: "juju_project", arguments: { action: "project_overview" } });
  const [{ structuredContent }] = await Promise.all([1, 2, 3, 4].map(overview));
  const { workspaceId, workspaceEpoch } = structuredContent;
  const write = { action: "write_file", args: { path: "a", content }, workspaceId, workspaceEpoch };
  const { isError } = await client.callTool({ name: "juju_edit", arguments: write });
  console.log(isError ? "failed" : kept.tokens.refresh_token);
}
await client.close();
