"""Every bound on JUJU's work, by name. The owner sets them under `[limits]` in config.toml."""

from typing import Annotated, Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import amount_in_words, duration_in_words
from jujucore.wire import Between, camel_case

KIB: Final = 1024
MIB: Final = 1024 * KIB
GIB: Final = 1024 * MIB
MINUTE_MS: Final = 60_000

#: Clients give up on a call after about a minute.
LONGEST_WAIT_MS: Final = 50_000

_SOME = Between(1)
_WAIT = Between(1, LONGEST_WAIT_MS)
_DAYS = Between(1, 36_500)
_LIFE = Between(1, 365 * 24 * 60 * MINUTE_MS)


@attrs.frozen(kw_only=True)
class Limits:
    message_bytes: Annotated[int, "One protocol message.", Between(4 * KIB)] = 64 * MIB
    request_bytes: Annotated[int, "The arguments of one call, as JSON.", _SOME] = 16 * MIB
    page_bytes: Annotated[int, "One page of a result.", Between(KIB)] = 24_000
    max_page_bytes: Annotated[
        int, "The largest page that `maxBytes` can ask for.", Between(KIB)
    ] = 2 * MIB
    path_length: Annotated[int, "Characters in a path or a glob.", _SOME] = 1024
    path_depth: Annotated[int, "Folders in a path.", Between(1, 200)] = 64
    read_paths: Annotated[int, "Files named in one read.", _SOME] = 500
    file_bytes: Annotated[int, "A file that is edited, or a range that is read at once.", _SOME] = (
        64 * MIB
    )
    image_bytes: Annotated[int, "An image that is sent to a client.", _SOME] = 5 * MIB
    image_file_bytes: Annotated[int, "An image file that is read before scaling.", _SOME] = (
        128 * MIB
    )
    image_side: Annotated[int, "Pixels on a scaled image's longer side.", _SOME] = 1568
    max_image_side: Annotated[int, "The most that `maxSide` may be.", _SOME] = 8000
    ocr_side: Annotated[int, "Pixels on the longer side of an image for OCR.", _SOME] = 6000
    sheet_frames: Annotated[int, "Frames on a contact sheet.", _SOME] = 36
    audio_ms: Annotated[int, "A sound that is sent to a client.", _SOME] = 2 * MINUTE_MS
    media_bytes: Annotated[int, "A file that the media tools copy.", _SOME] = 2 * GIB
    media_pixels: Annotated[
        int, "Pixels in a picture or frame that is decoded.", Between(1, 2**30)
    ] = 2**27
    media_memory_bytes: Annotated[int, "A decoder's memory.", Between(64 * MIB)] = 3 * GIB
    media_output_bytes: Annotated[int, "A decoder's output.", _SOME] = 128 * MIB
    media_ms: Annotated[int, "One media call, including its time in the queue.", _WAIT] = 45_000
    media_calls: Annotated[int, "Media calls at once, per process and workspace.", _SOME] = 3
    manifest_bytes: Annotated[int, "A manifest, ignore file or the like.", _SOME] = 4 * MIB
    query_length: Annotated[int, "Characters in a search query.", _SOME] = 10_000
    regex_ms: Annotated[int, "A regex's time on one megabyte of a file.", _WAIT] = 3000
    scan_ms: Annotated[int, "A search's time before its page ends early.", _WAIT] = 40_000
    tree_entries: Annotated[int, "Paths kept in memory, to avoid walking the folder.", _SOME] = (
        500_000
    )
    cache_bytes: Annotated[int, "Text kept in memory for searches.", Between(0)] = GIB // 2
    overview_files: Annotated[int, "Files counted for the overview.", _SOME] = 100_000
    changeset_files: Annotated[int, "Operations in a plan, and paths in a changeset.", _SOME] = (
        20_000
    )
    changeset_bytes: Annotated[int, "Contents that one changeset keeps for undo.", _SOME] = GIB
    plan_bytes: Annotated[int, "New content in one change, or in all open plans.", _SOME] = (
        256 * MIB
    )
    replacements: Annotated[int, "Matches in one replace_in_files.", _SOME] = 1_000_000
    diff_bytes: Annotated[int, "The diffs of one plan or changeset.", _SOME] = 8 * MIB
    todos: Annotated[int, "Todos in a workspace.", _SOME] = 1000
    todo_length: Annotated[int, "Characters in a todo.", _SOME] = 4000
    handoffs: Annotated[int, "Handoffs in a workspace.", _SOME] = 5000
    handoff_bytes: Annotated[int, "One handoff, as JSON.", _SOME] = 20_000
    memories: Annotated[int, "Memories in a workspace, or in global memory.", _SOME] = 2000
    memory_bytes: Annotated[int, "One memory.", _SOME] = 128 * KIB
    memory_name_length: Annotated[int, "Characters in a memory's name.", _SOME] = 200
    memory_hits: Annotated[int, "Memories that a search gives.", _SOME] = 50
    query_words: Annotated[int, "Words in a search of memory.", _SOME] = 200
    lock_wait_ms: Annotated[int, "The wait for another writer.", _WAIT] = 30_000
    store_wait_ms: Annotated[int, "The wait for JUJU's database when it is busy.", _WAIT] = 8000
    plan_ms: Annotated[int, "How long a plan can be applied.", _LIFE] = 60 * MINUTE_MS
    approval_ms: Annotated[int, "How long a request or an unused approval lasts.", _LIFE] = (
        30 * MINUTE_MS
    )
    pending_approvals: Annotated[int, "One client's unanswered requests.", _SOME] = 100
    grant_ms: Annotated[int, "How long a grant lasts by default.", _LIFE] = 8 * 60 * MINUTE_MS
    longest_grant_ms: Annotated[
        int, "The longest time for a grant or a temporary approval.", _LIFE
    ] = 90 * 24 * 60 * MINUTE_MS
    grant_reason_length: Annotated[int, "Characters in a grant's reason.", _SOME] = 500
    client_grants: Annotated[int, "Folders that are open to one client.", _SOME] = 100
    worktrees: Annotated[int, "Worktrees of one workspace.", _SOME] = 32
    open_workspaces: Annotated[int, "Workspaces kept open besides the served one.", _SOME] = 32
    workspace_idle_ms: Annotated[int, "How long an unused workspace stays open.", _LIFE] = (
        5 * MINUTE_MS
    )
    http_calls: Annotated[int, "HTTP calls in flight.", _SOME] = 96
    client_calls: Annotated[int, "One client's HTTP calls in flight.", _SOME] = 64
    logins_per_minute: Annotated[
        int, "Logins, registrations or failed token requests in a minute.", _SOME
    ] = 120
    pending_logins: Annotated[int, "Logins that wait for the owner.", _SOME] = 50
    login_request_ms: Annotated[int, "How long a login waits for the owner.", _LIFE] = (
        15 * MINUTE_MS
    )
    unused_clients: Annotated[int, "Self-registered clients with no login yet.", _SOME] = 500
    unused_client_ms: Annotated[int, "How long a client that never logs in is kept.", _LIFE] = (
        24 * 60 * MINUTE_MS
    )
    access_token_ms: Annotated[int, "How long an access token is valid.", _LIFE] = 60 * MINUTE_MS
    refresh_grace_ms: Annotated[int, "How long a used refresh token stays valid.", _LIFE] = (
        2 * MINUTE_MS
    )
    login_days: Annotated[int, "How long a login lasts without a refresh.", _DAYS] = 90
    console_ms: Annotated[int, "How long a console link is valid.", _LIFE] = 8 * 60 * MINUTE_MS
    command_bytes: Annotated[int, "A shell command.", _SOME] = 8 * MIB
    argv_bytes: Annotated[int, "A program's arguments, or a caller's `env`.", _SOME] = 120 * KIB
    input_bytes: Annotated[int, "All that is sent to one job's input.", _SOME] = 64 * MIB
    running_jobs: Annotated[int, "Jobs at once in one workspace.", _SOME] = 16
    queued_jobs: Annotated[int, "Jobs that wait in one workspace's queue.", Between(0)] = 64
    all_running_jobs: Annotated[int, "Jobs at once in all workspaces.", _SOME] = 64
    running_checks: Annotated[
        int, "Verifications at once, with at most one per repository.", _SOME
    ] = 8
    interactive_slots: Annotated[
        int, "Job and verification slots reserved for interactive work.", Between(0)
    ] = 1
    aging_ms: Annotated[int, "The wait after which a queued job rises in priority.", _LIFE] = (
        MINUTE_MS
    )
    load_percent: Annotated[int, "Load per core past which background jobs wait.", _SOME] = 400
    free_memory_bytes: Annotated[
        int, "Free memory below which background jobs wait.", Between(0)
    ] = GIB // 2
    job_timeout_ms: Annotated[int, "How long a job may run by default.", _LIFE] = 30 * MINUTE_MS
    job_grace_ms: Annotated[int, "The time between SIGTERM and SIGKILL.", _WAIT] = 3000
    spool_bytes: Annotated[int, "Output kept of a job's stream.", Between(KIB)] = 32 * MIB
    all_spools_bytes: Annotated[int, "Output kept of a workspace's ended jobs.", _SOME] = GIB // 2
    checkpoint_files: Annotated[
        int, "Paths recorded before ignored folders are left out.", _SOME
    ] = 200_000
    checkpoint_file_bytes: Annotated[int, "One file that the timeline copies.", _SOME] = 4 * GIB
    checkpoint_ms: Annotated[
        int, "The search for secret and launch files before a command.", _WAIT
    ] = 8000
    report_bytes: Annotated[int, "A task's test reports.", _SOME] = 64 * MIB
    report_files: Annotated[int, "Test report files of one task.", _SOME] = 10_000
    reported_failures: Annotated[int, "Failures kept of one task.", _SOME] = 50
    failure_length: Annotated[int, "Characters in a failure's message.", Between(20)] = 1500
    hashed_file_bytes: Annotated[
        int, "A file that a verification hashes to notice changes.", _SOME
    ] = 256 * MIB
    kept_verifications: Annotated[int, "Verifications kept per client and workspace.", _SOME] = 100
    portfolio_steps: Annotated[int, "Steps in a portfolio.", _SOME] = 200
    portfolio_bytes: Annotated[int, "A portfolio, with its patches.", _SOME] = 16 * MIB
    open_portfolios: Annotated[int, "One client's unfinished portfolios.", _SOME] = 50
    schedules: Annotated[int, "One client's open schedules, and as many ended ones.", _SOME] = 100
    schedule_workspaces: Annotated[int, "Workspaces in one schedule.", _SOME] = 50
    schedule_runs: Annotated[
        int, "Runs kept per schedule and workspace, and as many skipped ones.", _SOME
    ] = 200
    schedule_findings: Annotated[int, "Findings kept per schedule and workspace.", _SOME] = 50
    schedule_late_ms: Annotated[int, "How late a scheduled run may still start.", _LIFE] = (
        5 * MINUTE_MS
    )
    schedule_days: Annotated[int, "How long an ended schedule is kept.", _DAYS] = 30
    git_ms: Annotated[int, "One run of git that only reads.", _WAIT] = 40_000
    git_bytes: Annotated[int, "The output of one run of git.", _SOME] = 64 * MIB
    url_length: Annotated[int, "Characters in a web address.", _SOME] = 8192
    fetch_bytes: Annotated[int, "A fetched page, before and after decompression.", _SOME] = 8 * MIB
    fetch_ms: Annotated[int, "Fetching and converting one page.", _WAIT] = 30_000
    fetch_redirects: Annotated[int, "Redirects that are followed.", Between(0)] = 10
    kept_pages: Annotated[int, "Fetched pages kept for one client's cursors.", _SOME] = 8
    kept_page_ms: Annotated[int, "How long a fetched page is kept.", _LIFE] = 15 * MINUTE_MS
    browsers: Annotated[int, "Browsers at once, in one process and workspace.", _SOME] = 4
    browser_pages: Annotated[int, "Pages in one browser, including pop-ups.", _SOME] = 8
    browser_origins: Annotated[int, "Origins that browser_open allows in one browser.", _SOME] = 64
    browser_events: Annotated[int, "Errors of each kind in an observation.", _SOME] = 50
    browser_step_ms: Annotated[
        int, "One browser step, of which half may be spent waiting.", _WAIT
    ] = 20_000
    browser_idle_ms: Annotated[int, "How long an unused browser stays open.", _LIFE] = (
        30 * MINUTE_MS
    )
    typed_length: Annotated[int, "Characters typed into a page at once.", _SOME] = 100_000
    workflows: Annotated[int, "One client's workflows, in each workspace.", _SOME] = 500
    workflow_steps: Annotated[
        int, "Steps in a workflow, and recent steps remembered for saving.", _SOME
    ] = 200
    workflow_bytes: Annotated[int, "One workflow, as JSON.", _SOME] = 64 * KIB
    source_bytes: Annotated[int, "A file that is parsed.", _SOME] = 2 * MIB
    parse_ms: Annotated[int, "Parsing one file, or all the files that an edit touches.", _WAIT] = (
        2000
    )
    language_server_ms: Annotated[int, "One question to a language server.", _WAIT] = 40_000
    language_server_idle_ms: Annotated[
        int, "How long an unused language server keeps running.", _LIFE
    ] = 15 * MINUTE_MS
    opened_files: Annotated[int, "Files opened in a language server for one question.", _SOME] = (
        1000
    )
    desktop_consent_ms: Annotated[
        int, "The longest temporary consent to use the desktop.", _LIFE
    ] = 7 * 24 * 60 * MINUTE_MS
    desktop_snapshot_ms: Annotated[int, "How long a desktop snapshot can be acted on.", _LIFE] = (
        3 * MINUTE_MS
    )
    desktop_ms: Annotated[
        int, "One run of a desktop program, or one listing of windows or controls.", _WAIT
    ] = 10_000
    desktop_hold_ms: Annotated[int, "How long game_step may hold keys down.", _WAIT] = 10_000
    desktop_settle_ms: Annotated[
        int, "The pause between a desktop action and its screenshot.", _WAIT
    ] = 250
    desktop_pixels: Annotated[int, "Pixels on a screenshot's longer side.", Between(100)] = 1568
    desktop_elements: Annotated[int, "Windows or elements listed.", _SOME] = 2000
    desktop_text_length: Annotated[
        int, "Characters typed at once, or read from one control.", Between(20)
    ] = 2000
    desktop_keys: Annotated[int, "Keys held down together.", _SOME] = 8
    index_days: Annotated[int, "How long a file's outline stays in the code index.", _DAYS] = 30
    history_bytes: Annotated[int, "Contents kept for undo, in each workspace.", _SOME] = 2 * GIB
    history_days: Annotated[int, "How long contents are kept for undo.", _DAYS] = 30
    log_days: Annotated[int, "How long changesets stay in the log.", _DAYS] = 365
    receipt_days: Annotated[
        int, "How long idempotency keys, jobs and verifications are kept.", _DAYS
    ] = 7
    audit_days: Annotated[int, "How long audit events are kept.", _DAYS] = 90

    def in_words(self, name: str) -> str:
        """The limit `name` for a message, such as "the limit of 64 MiB (fileBytes)"."""
        return f"the limit of {amount_in_words(name, getattr(self, name))} ({camel_case(name)})"

    def check(
        self, name: str, amount: int, what: str, code: ErrorCode = ErrorCode.LIMIT_EXCEEDED
    ) -> None:
        """Refuse an `amount` that is past the limit `name`."""
        limit: int = getattr(self, name)
        if amount > limit:
            said = amount_in_words(name, amount)
            over = "just over" if said == amount_in_words(name, limit) else f"{said}, which is over"
            message = f"{what} is {over} {self.in_words(name)}."
            raise JujuError(code, message, detail={"limit": camel_case(name), "maximum": limit})

    def check_duration(self, name: str, ms: int, what: str) -> None:
        """Refuse a length of time that the owner has typed, if it is past the limit `name`."""
        limit: int = getattr(self, name)
        if ms > limit:
            raise JujuError(
                ErrorCode.LIMIT_EXCEEDED,
                f"{what} can last at most {duration_in_words(limit)}.",
                recovery=f"Choose a shorter time, or raise `{camel_case(name)}` in config.toml.",
                detail={"limit": camel_case(name), "maximum": limit},
            )
