"""Symbols, navigation, diagnostics and refactoring. This is `ws.code`."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.code import moving, refactoring, renaming, symbols
from jujucore.code.arguments import check_positive, check_text, listed
from jujucore.code.baseline import Baseline
from jujucore.code.context import MAX_FILES, ContextFinder, Goal, TaskContext
from jujucore.code.diagnostics import Diagnostic, Diagnostics, DiagnosticsScan
from jujucore.code.embeddings import Embeddings, Passages
from jujucore.code.graph import Graph
from jujucore.code.impact import Impact, impact_of
from jujucore.code.index import Index
from jujucore.code.languages import language_of
from jujucore.code.languages.unread import unread_in, unread_note
from jujucore.code.navigation import Locations, Navigator
from jujucore.code.outlines import Parsed
from jujucore.code.reach import within_reach
from jujucore.code.refactoring import Refactoring
from jujucore.code.renaming import Leftover, RenamePlan
from jujucore.code.servers import Servers
from jujucore.code.sources import SourceFile
from jujucore.code.symbols import Symbol, Symbols, SymbolText
from jujucore.code.targets import SymbolTarget, target_in
from jujucore.config import chosen
from jujucore.edits import Draft, Move, Splice
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files, Scan
from jujucore.files.scans import START, Position
from jujucore.fs import Located, WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.history import Changes, Plan
from jujucore.history.timeline import Timeline
from jujucore.installation import Installation
from jujucore.jobs import Job, Jobs
from jujucore.policy import OWNER, Principal
from jujucore.project import Project
from jujucore.tree import Tree

_FOR_EVER: Final = float("inf")


class Code:
    """A place is a `symbol`, or a `line` and `column`, or a `symbol` and a `line`.

    With `seconds`, a method that needs the index answers from as much as was built by then.
    """

    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        files: Files,
        changes: Changes,
        jobs: Jobs,
        project: Project,
        timeline: Timeline,
        installation: Installation,
        workspace_id: str,
    ) -> None:
        self.index = Index(fs, tree, installation, workspace_id)
        self._fs = fs
        self._tree = tree
        self._files = files
        self._changes = changes
        self._timeline = timeline
        self._settings = installation.settings
        self._servers = Servers(
            fs, tree, jobs.sandbox, installation, installation.policy(workspace_id)
        )
        self._finder = ContextFinder(fs, project)
        self._jobs = jobs
        self._embeddings = Embeddings(fs, self.index, installation, workspace_id)
        self._last_graph: Graph | None = None
        self._navigator = Navigator(fs, files, self._servers)

    def close(self) -> None:
        self._servers.close()

    def symbols(
        self, file: str | None = None, query: str | None = None, *, seconds: float = _FOR_EVER
    ) -> Symbols:
        """The symbols of a file, a folder or all files, or those whose names hold `query`."""
        with self._files.suggesting():
            at = self._fs.existing(ROOT if file is None else file)
        if at.is_folder:
            catalogue = self.index.now(seconds)
            notes = catalogue.warnings if at.path == ROOT else catalogue.warnings_about(at.path)
            known = catalogue.files.items()
            outlines = [
                (p, each.outline.headings) for p, each in known if paths.is_within(p, at.path)
            ]
        else:
            outline = Parsed.read(self._fs, at.path).outline()
            broken = f"{at.path} has syntax that is wrong or unknown, so some may be missing."
            notes = (broken,) if outline.is_broken else ()
            outlines = [(at.path, outline.headings)]
        if query is not None:
            check_text(query=query)
            return Symbols(symbols.ranked(outlines, query), notes)
        return Symbols(tuple(Symbol.of(p, h) for p, each in sorted(outlines) for h in each), notes)

    def read_symbol(self, file: str, symbol: str, line: int | None = None) -> SymbolText:
        """A whole declaration, with its decorators and doc comment."""
        check_text(symbol=symbol)
        check_positive(line=line)
        parsed = self._parsed(file)
        return symbols.text_of(parsed, symbols.exactly_one(parsed, symbol, line))

    def definition(
        self,
        file: str,
        symbol: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> Locations:
        return self._navigator.locate("definition", self._target(file, symbol, line, column))

    def references(
        self,
        file: str,
        symbol: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> Locations:
        """Where a name is used, including its declaration."""
        return self._navigator.locate("references", self._target(file, symbol, line, column))

    def diagnostics(
        self, files: Sequence[str] | None = None, *, since: str | None = None
    ) -> Diagnostics:
        """The problems in these files and folders, by default in every source file.

        With `since`, a target of the timeline, only those that are new since then.
        """
        scan = self.scan_diagnostics(files, since=since)
        return Diagnostics(scan.take(), scan.warnings())

    def analyze_impact(
        self,
        files: Sequence[str],
        *,
        max_results: int | None = None,
        max_depth: int | None = None,
        seconds: float = _FOR_EVER,
    ) -> Impact:
        """What imports these files or folders, directly or through others."""
        check_positive(max_results=max_results, max_depth=max_depth)
        if not (places := self._existing(files)):
            raise JujuError(ErrorCode.INVALID_INPUT, "`files` is empty.")
        graph = self._graph(seconds)
        named = [at.path for at in places if not at.is_folder]
        for folder in (at.path for at in places if at.is_folder):
            named += [p for p in graph.catalogue.snapshot.files if paths.is_within(p, folder)]
        impact = impact_of(graph, list(dict.fromkeys(named)), max_results, max_depth)
        return attrs.evolve(impact, warnings=tuple(w for at in places for w in at.warnings))

    def context_for_task(
        self,
        goal: str,
        *,
        terms: Sequence[str] = (),
        files: Sequence[str] = (),
        max_files: int = MAX_FILES,
        max_bytes: int | None = None,
        seconds: float = _FOR_EVER,
    ) -> TaskContext:
        """The files to read for a goal, in `max_bytes` of JSON; by default the limit pageBytes.

        `terms` count double. Named files come first, and a named folder's are preferred.
        """
        deadline, limits, terms = time.monotonic() + seconds, self._fs.limits, listed(terms or ())
        check_positive(max_files=max_files, max_bytes=max_bytes)
        check_text(goal=goal, **{f"terms[{n}]": term for n, term in enumerate(terms)})
        if not goal.strip():
            raise JujuError(ErrorCode.INVALID_INPUT, "`goal` is empty.")
        limits.check("query_length", sum(map(len, [goal, *terms])), "The length of goal and terms")
        places = self._existing(files or ())
        graph = self._graph(seconds)
        folders = [at.path for at in places if at.is_folder]
        named = list(dict.fromkeys(at.path for at in places if not at.is_folder))
        room = max_bytes or limits.page_bytes
        wanted = Goal.of(goal, terms)
        return self._finder.find(graph, wanted, named, folders, max_files, room, deadline)

    def semantic_search(
        self, query: str, max_results: int = 10, *, seconds: float = _FOR_EVER
    ) -> Passages:
        check_text(query=query)
        check_positive(max_results=max_results)
        return self._embeddings.search(query, max_results, seconds)

    def index_embeddings(self, *, background: bool = False, by: Principal = OWNER) -> Job:
        job_id = self._jobs.launch_internal("index_embeddings", self._embeddings.builder(), by=by)
        return self._jobs.get(job_id) if background else self._jobs.finish(job_id)

    def preview_rename(
        self,
        file: str,
        new_name: str,
        symbol: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> RenamePlan:
        draft, leftovers = self.draft_rename(file, new_name, symbol, line, column)
        plan = self._changes.save(draft)
        return RenamePlan(**attrs.asdict(plan, recurse=False), leftovers=leftovers)

    def preview_refactor(
        self,
        file: str,
        symbol: str,
        operation: Refactoring | str,
        body: str,
        expected_hash: str,
        line: int | None = None,
    ) -> Plan:
        draft = self.draft_refactor(file, symbol, operation, body, expected_hash, line)
        return self._changes.save(draft)

    # The same in steps, for tools, which page and ask the owner in between.

    def scan_diagnostics(
        self, files: Sequence[str] | None, start: Position = START, *, since: str | None = None
    ) -> Scan[Diagnostic]:
        with self._files.suggesting():
            places = [self._fs.existing(each) for each in listed(files or [ROOT])]
        wanted = {at.path for at in places if not at.is_folder}
        servers = self._settings.language_servers.values()
        endings = tuple(ending for server in servers for ending in server.endings)

        def is_source(path: str) -> bool:
            return bool(language_of(path)) or path.lower().endswith(endings)

        for folder in (at.path for at in places if at.is_folder):
            wanted.update(filter(is_source, self._files.glob("**", folder).paths))
        then = None if since is None else self._timeline.files_at(since)
        baseline = None if then is None else Baseline(self._fs, then, is_source)
        is_named = not any(at.is_folder for at in places)
        scan = DiagnosticsScan(self._fs, self._servers, baseline, is_named=is_named)
        unread = [p for at in places for p in unread_in(self._tree.snapshot(), at.path)]
        notes = unread_note([p for p in unread if p not in wanted and (then is None or p in then)])
        due = list(wanted)
        if baseline and not is_named:
            with suppress(JujuError):
                due = within_reach(self._graph(self._fs.limits.scan_ms / 2000), baseline, due)
        return Scan(scan.steps(due, start), lambda: scan.warnings() + notes)

    def draft_move(self, path: str, destination: str, *, update_imports: bool) -> Draft:
        parts = (self._fs, self._files, self._changes, self._graph)
        return moving.draft_move(*parts, Move(path, destination), update_imports)

    def draft_rename(
        self, file: str, new_name: str, symbol: str | None, line: int | None, column: int | None
    ) -> tuple[Draft, tuple[Leftover, ...]]:
        check_text(new_name=new_name)
        target = self._target(file, symbol, line, column)
        renaming.check_name(target, new_name)
        found = self._servers.use(
            self._servers.spec_for(target.source.path),
            lambda session: renaming.rename(self._fs, self._files, session, target, new_name),
        )
        draft = self._changes.draft(found.splices)
        return attrs.evolve(draft, warnings=found.warnings + draft.warnings), found.leftovers

    def draft_refactor(
        self,
        file: str,
        symbol: str,
        operation: Refactoring | str,
        body: str,
        expected_hash: str,
        line: int | None,
        *,
        by: Principal = OWNER,
    ) -> Draft:
        check_text(symbol=symbol, body=body)
        check_positive(line=line)
        operation, parsed = chosen(Refactoring, operation), self._parsed(file)
        path = parsed.source.path
        if parsed.source.hash != expected_hash:
            raise JujuError(
                ErrorCode.FILE_CHANGED,
                f"{path} does not match `expectedHash`.",
                recovery="Call read_symbol again.",
                detail={"paths": [path]},
            )
        declaration = symbols.exactly_one(parsed, symbol, line)
        edit, doubt = refactoring.edit_for(parsed, declaration, operation, body, self._fs.limits)
        draft = self._changes.draft([Splice(path, (edit,), expected_hash=expected_hash)], by=by)
        # Other edits are not warned of a doubt in a file that already had one.
        warnings = (*draft.warnings, doubt.as_warning(path)) if doubt else draft.warnings
        return attrs.evolve(draft, warnings=tuple(dict.fromkeys(warnings)))

    def _graph(self, seconds: float) -> Graph:
        catalogue, graph = self.index.now(seconds), self._last_graph
        if graph is None or graph.catalogue is not catalogue:
            graph = self._last_graph = Graph(self._fs, catalogue)
        return graph

    def _existing(self, files: Sequence[str]) -> list[Located]:
        self._fs.limits.check("read_paths", len(files := listed(files)), "The number of files")
        with self._files.suggesting():
            return [self._fs.existing(each) for each in files]

    def _parsed(self, file: str) -> Parsed:
        with self._files.suggesting():
            return Parsed.read(self._fs, file)

    def _target(
        self, file: str, symbol: str | None, line: int | None, column: int | None
    ) -> SymbolTarget:
        check_text(symbol="" if symbol is None else symbol)
        check_positive(line=line, column=column)
        with self._files.suggesting():
            return target_in(SourceFile.read(self._fs, file), symbol, line, column, self._fs.limits)
