"""More cases like those of `tests.runs`: other toolchains, workspaces, and scripts that watch."""

import json

from tests import runs
from tests.runs import GO_BAD, GO_OK, JS_BAD, JS_OK, RS_BAD, RS_OK, Case, make, npm


def with_task(command, files):
    return {**files, ".juju.json": json.dumps({"tasks": {"test": command}})}


def django(body):
    return {
        "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line\n"
        "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line(sys.argv)\n",
        "settings.py": "INSTALLED_APPS = ['shop']\n"
        "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
        "shop/__init__.py": "",
        "shop/tests.py": f"import os, unittest, django.test\nclass A(django.test.TestCase):\n{body}",
    }


def cmake(*lines, source="assert(argc == 1);"):
    head = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
    return {
        "CMakeLists.txt": head + "add_executable(t src/t.c)\n" + "\n".join(lines),
        "src/t.c": f"#include <assert.h>\nint main(int argc, char **argv) {{\n{source}\n}}\n",
    }


def rspec(body):
    helper = "RSpec.configure { |c| c.filter_run_when_matching :focus }\n"
    return {
        "Gemfile": "gem 'rspec'\n",
        ".rspec": "--require spec_helper\n",
        "spec/spec_helper.rb": helper,
        "spec/a_spec.rb": f"RSpec.describe 'a' do\n{body}\nend\n",
    }


def rake(body, library="minitest/autorun", base="Minitest::Test"):
    return {
        "Rakefile": "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }\n",
        "test/a_test.rb": f"require '{library}'\nclass A < {base}\n{body}\nend\n",
    }


def with_test_unit(body):
    return rake(body, "test/unit", "Test::Unit::TestCase")


def php(body, script="phpunit"):
    suite = (
        "<testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites>"
    )
    return {
        "composer.json": json.dumps({"scripts": {"test": script}}),
        "phpunit.xml": f"<phpunit>{suite}</phpunit>",
        "tests/ATest.php": f"<?php\nclass ATest extends PHPUnit\\Framework\\TestCase {{\n{body}\n}}\n",
    }


def java(body, folder=""):
    return {
        f"{folder}src/test/java/shop/ATest.java": "package shop; import org.junit.*;\n"
        f"public class ATest {{\n{body}\n}}\n",
        ".gitignore": "target\nbuild\n",
    }


def maven(body):
    """Two modules, of which `app` needs `core`. All else comes from Debian's repository."""

    def named(name, version="1", group="shop"):
        return (
            f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        )

    def pom(inside):
        return f"<project><modelVersion>4.0.0</modelVersion>{inside}</project>"

    def needing(*names):
        return f"<dependencies><dependency>{named(*names)}</dependency></dependencies>"

    parent = f"<parent>{named('top')}</parent>"
    return java(body, "app/") | {
        ".mvn/maven.config": "-o -Dmaven.repo.local=/usr/share/maven-repo",
        "pom.xml": pom(
            f"{named('top')}<packaging>pom</packaging>{needing('junit', '4.x', 'junit')}"
            "<modules><module>core</module><module>app</module></modules><properties>"
            "<maven.compiler.source>8</maven.compiler.source>"
            "<maven.compiler.target>8</maven.compiler.target></properties>"
        ),
        "core/pom.xml": pom(f"{parent}{named('core')}"),
        "core/src/main/java/shop/Core.java": "package shop; public class Core {}\n",
        "app/pom.xml": pom(f"{parent}{named('app')}{needing('core')}"),
    }


def gradle(body, more=""):
    jars = "files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')"
    build = f"apply plugin: 'java'\ndependencies {{ testImplementation {jars} }}\n{more}"
    return java(body) | {"build.gradle": build}


# The SDK brings the test platform but no framework, so the project is its own adapter.
ADAPTER = """
using System; using System.Collections.Generic;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
[FileExtension(".dll"), DefaultExecutorUri("executor://a"), ExtensionUri("executor://a")]
public class Adapter : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) {}
  public void Cancel() {}
  public void RunTests(IEnumerable<TestCase> t, IRunContext c, IFrameworkHandle h) {}
  public void RunTests(IEnumerable<string> sources, IRunContext c, IFrameworkHandle h) {
    foreach (var source in sources) foreach (var m in typeof(ATests).GetMethods()) if (m.IsStatic) {
      var r = new TestResult(new TestCase(m.Name, new Uri("executor://a"), source));
      r.Outcome = m.Name == "Skip" ? TestOutcome.Skipped : TestOutcome.Passed;
      try { m.CreateDelegate<Action>()(); } catch (Exception e) {
        (r.Outcome, r.ErrorMessage) = (TestOutcome.Failed, e.Message);
        r.ErrorStackTrace = e.StackTrace.Split('\\n')[0];
      }
      h.RecordResult(r);
    }
  }
}
"""


def dotnet(body):
    model = "$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll"
    return {
        ".gitignore": "bin\nobj\n",
        "nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
        "Shop.slnx": '<Solution><Project Path="tests/T/T.csproj"/></Solution>',
        "tests/T/T.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>'
        "<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>"
        "<IsTestProject>true</IsTestProject><AssemblyName>T.TestAdapter</AssemblyName>"
        "<GenerateDependencyFile>false</GenerateDependencyFile></PropertyGroup>"
        f'<ItemGroup><Reference Include="{model}" Private="false"/></ItemGroup></Project>',
        "tests/T/Adapter.cs": ADAPTER,
        "tests/T/ATests.cs": f"using System;\npublic class ATests {{\n{body}\n}}\n",
    }


def nunit(body):
    library = "/usr/lib/cli/nunit.framework-2.6.3"
    command = (
        f"mkdir -p bin && cp {library}/nunit.framework.dll bin && mcs -debug -t:library"
        " -r:bin/nunit.framework.dll -out:bin/a.dll A.cs && HOME=$TMPDIR nunit-console bin/a.dll || true"
    )
    source = f"using NUnit.Framework;\npublic class A {{\n{body}\n}}\n"
    return with_task(command, {"A.cs": source, ".gitignore": "bin\n"})


def workspace(command, runner, second):
    """Two members with files of the same names. `second` is the source of one's test."""
    top = {"name": "top", "workspaces": ["packages/*"], "private": True}
    top |= {"packageManager": "npm@10.0.0"} if command.startswith("turbo") else {}
    files = {
        "package.json": json.dumps({} if command.startswith("pnpm") else top),
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        "turbo.json": '{"tasks": {"test": {}}}',
        "lerna.json": '{"version": "1.0.0"}',
        "nx.json": "{}",
        ".gitignore": ".nx\n",
    }
    for name, source in (("a", JS_OK), ("b", second)):
        package = {"name": f"@shop/{name}", "version": "1.0.0", "scripts": {"test": runner}}
        member = npm(runner, source) | {"package.json": json.dumps(package)}
        files |= {f"packages/{name}/{path}": text for path, text in member.items()}
    return with_task(command, files)


def go_workspace(body):
    files = {"go.work": "go 1.19\nuse (\n\t./api // the server\n\t./libs/money\n)\n"}
    for folder, name, test in (("api", "server", GO_OK), ("libs/money", "cash", body)):
        files[f"{folder}/go.mod"] = f"module example.test/{name}\n\ngo 1.19\n"
        files[f"{folder}/a_test.go"] = f'package a\nimport "testing"\n{test}'
    return files


DJ_OK, DJ_SKIP = runs.UT_OK, runs.UT_SKIP
CT_OK, CT_BAD = "add_test(NAME ok COMMAND t)", "add_test(NAME bad COMMAND t x)"
CT_SKIP = (
    "add_test(NAME skip COMMAND false)\nset_tests_properties(skip PROPERTIES SKIP_RETURN_CODE 1)"
)
CT_OFF = "add_test(NAME off COMMAND t)\nset_tests_properties(off PROPERTIES DISABLED ON)"
SP_OK, SP_BAD = "it('ok') {}\n", "it('bad') do\n  raise 'no sum'\nend\n"
SP_SKIP, SP_EXIT = "xit('skip') {}\n", "it('z') { exit 0 }\n"
RB_OK, RB_BAD = "def test_ok; end\n", "def test_bad; flunk 'no sum'; end\n"
PH_OK = "function testOk() { $this->assertTrue(true); }\n"
PH_BAD = "function testBad() { $this->fail('no sum'); }\n"
PH_SKIP, PH_EXIT = (
    "function testSkip() { $this->markTestSkipped(); }\n",
    "function testZ() { exit(0); }\n",
)
PH_IDLE = "function testIdle() {}\n"
J_OK, J_BAD = "@Test public void ok() {}\n", '@Test public void bad() { Assert.fail("no sum"); }\n'
J_SKIP, J_EXIT = (
    "@Test @Ignore public void skip() {}\n",
    "@Test public void z() { System.exit(0); }\n",
)
CS_OK, CS_SKIP = "public static void Ok() {}\n", "public static void Skip() {}\n"
CS_BAD = 'public static void Bad() { throw new Exception("no sum"); }\n'
CS_EXIT = "public static void Z() { Environment.Exit(0); }\n"
NU_OK, NU_SKIP = "[Test] public void Ok() {}\n", "[Test, Ignore] public void Skip() {}\n"
NU_BAD = '[Test] public void Bad() { throw new System.Exception("no sum"); }\n'
IN_B = ("packages/b/test/a.test.js", 3, "no sum")
IN_JAVA = ("src/test/java/shop/ATest.java", 3, "no sum")
IN_APP = (f"app/{IN_JAVA[0]}", 3, "no sum")
IN_CS = ("tests/T/ATests.cs", 3, "no sum")
IN_GO = ("libs/money/a_test.go", 3, "no sum")
BOTH = 'concurrently "cd packages/a && npm test" "cd packages/b && npm test"'

# fmt: off
CASES = runs.CASES | {
    "django/pass": Case(django(DJ_OK + DJ_SKIP), "passed", (1, 0, 1)),
    "django/fail": Case(django(runs.UT_BAD + DJ_OK), "failed", (1, 1, 0), ("shop/tests.py", 3, "2 != 3")),
    "django/skip": Case(django(DJ_SKIP), "incomplete", (0, 0, 1)),
    "django/none": Case(django("  pass\n"), "incomplete", (0, 0, 0)),
    "django/leaves-early": Case(django(DJ_OK + "  def test_z(s): os._exit(0)\n"), "incomplete"),

    "cmake/pass": Case(cmake(CT_OK, CT_SKIP, CT_OFF), "passed", (1, 0, 2)),
    "cmake/fail": Case(cmake(CT_OK, CT_BAD), "failed", (1, 1, 0), ("src/t.c", 3, "argc == 1")),
    "cmake/skip": Case(cmake(CT_SKIP, CT_OFF), "incomplete", (0, 0, 2)),
    "cmake/none": Case(cmake(), "incomplete", (0, 0, 0)),
    "cmake/build-error": Case(cmake(CT_OK, source="gone;"), "failed", (0, 0, 0), ("src/t.c", 3, "gone")),
    "cmake/or-true": Case(
        with_task("cmake -B b && make -C b; ctest --test-dir b || true", cmake(CT_OK, CT_BAD) | {".gitignore": "b"}),
        "failed", (1, 1, 0)),

    "rspec/pass": Case(rspec(SP_OK + SP_SKIP), "passed", (1, 0, 1)),
    "rspec/fail": Case(rspec(SP_BAD + SP_OK), "failed", (1, 1, 0), ("spec/a_spec.rb", 3, "no sum")),
    "rspec/skip": Case(rspec(SP_SKIP), "incomplete", (0, 0, 1)),
    "rspec/none": Case(rspec(""), "incomplete", (0, 0, 0)),
    "rspec/build-error": Case(rspec("gone"), "failed", (0, 0, 0), ("spec/a_spec.rb", 2, "gone")),
    "rspec/leaves-early": Case(rspec(SP_OK + SP_EXIT + SP_BAD), "incomplete"),
    "rspec/wrapped-leaves-early": Case(make("rspec | cat", rspec(SP_OK + SP_EXIT + SP_BAD)), "incomplete"),
    "rspec/focused": Case(rspec(f"f{SP_OK}{SP_BAD}"), "incomplete", (1, 0, 0)),
    "rspec/text-or-true": Case(
        make("SPEC_OPTS= rspec || true", rspec(SP_BAD + SP_OK)), "failed", (1, 1, 0), ("spec/a_spec.rb", 3, "no sum")),

    "rake/pass": Case(rake(RB_OK + "def test_skip; skip; end"), "passed", (1, 0, 1)),
    "rake/fail": Case(rake(RB_BAD + RB_OK), "failed", (1, 1, 0), ("test/a_test.rb", 3, "no sum")),
    "rake/error": Case(rake("def test_a; raise 'no sum'; end"), "failed", (0, 1, 0), ("test/a_test.rb", 3, "no sum")),
    "rake/skip": Case(rake("def test_skip; skip; end"), "incomplete", (0, 0, 1)),
    "rake/none": Case(rake(""), "incomplete", (0, 0, 0)),
    "rake/leaves-early": Case(rake(RB_OK + "def test_z; exit!(0); end"), "incomplete"),
    "rake/test-unit-pass": Case(with_test_unit(RB_OK + "def test_skip; omit; end"), "passed", (1, 0, 1)),
    "rake/test-unit-fail": Case(with_test_unit(RB_BAD + RB_OK), "failed", (1, 1, 0), ("test/a_test.rb", 3, "no sum")),
    "rake/test-unit-leaves-early": Case(with_test_unit(RB_OK + "def test_z; exit!(0); end"), "incomplete"),

    "composer/pass": Case(php(PH_OK + PH_SKIP + PH_IDLE), "passed", (1, 0, 2)),
    "composer/fail": Case(php(PH_BAD + PH_OK), "failed", (1, 1, 0), ("tests/ATest.php", 3, "no sum")),
    "composer/skip": Case(php(PH_SKIP), "incomplete", (0, 0, 1)),
    "composer/none": Case(php(""), "incomplete"),
    "composer/leaves-early": Case(php(PH_OK + PH_EXIT + PH_BAD), "incomplete"),
    "composer/text-pass": Case(php(PH_OK + PH_SKIP, ["@php -v", "phpunit"]), "passed", (1, 0, 1)),
    "composer/text-none": Case(php("", ["@php -v", "phpunit"]), "incomplete"),
    "composer/second-run-leaves": Case(php(PH_OK + PH_EXIT, ["phpunit --filter Ok", "phpunit"]), "incomplete"),
    "composer/or-true": Case(
        php(PH_BAD + PH_OK, "phpunit || true"), "failed", (1, 1, 0), ("tests/ATest.php", 3, "no sum")),

    "mvn/pass": Case(maven(J_OK + J_SKIP), "passed", (1, 0, 1)),
    "mvn/fail": Case(maven(J_BAD + J_OK), "failed", (1, 1, 0), IN_APP),
    "mvn/skip": Case(maven(J_SKIP), "incomplete", (0, 0, 1)),
    "mvn/none": Case(maven(""), "incomplete", (0, 0, 0)),
    "mvn/build-error": Case(maven("Gone gone;"), "failed", (0, 0, 0), (IN_APP[0], 3, "cannot find")),
    "mvn/leaves-early": Case(maven(J_OK + J_EXIT), "failed"),

    "gradle/pass": Case(gradle(J_OK + J_SKIP), "passed", (1, 0, 1)),
    "gradle/failures-ignored": Case(gradle(J_BAD + J_OK, "test.ignoreFailures = true"), "failed", (1, 1, 0), IN_JAVA),
    "gradle/none": Case(gradle(""), "incomplete", (0, 0, 0)),
    "gradle/leaves-early": Case(gradle(J_OK + J_EXIT), "incomplete"),

    "dotnet/pass": Case(dotnet(CS_OK + CS_SKIP), "passed", (1, 0, 1)),
    "dotnet/fail": Case(dotnet(CS_BAD + CS_OK), "failed", (1, 1, 0), IN_CS),
    "dotnet/skip": Case(dotnet(CS_SKIP), "incomplete", (0, 0, 1)),
    "dotnet/none": Case(dotnet(""), "incomplete", (0, 0, 0)),
    "dotnet/build-error": Case(dotnet("Gone gone;"), "failed", (0, 0, 0), (IN_CS[0], 3, "Gone")),
    "dotnet/leaves-early": Case(dotnet(CS_OK + CS_EXIT), "failed"),
    "dotnet/or-true": Case(with_task("dotnet test || true", dotnet(CS_BAD + CS_OK)), "failed", (1, 1, 0), IN_CS),

    "nunit-console/pass": Case(nunit(NU_OK + NU_SKIP), "passed", (1, 0, 1)),
    "nunit-console/fail": Case(nunit(NU_BAD + NU_OK), "failed", (1, 1, 0), (None, None, "no sum")),
    "nunit-console/skip": Case(nunit(NU_SKIP), "incomplete", (0, 0, 1)),

    "go/workspace-pass": Case(go_workspace(GO_OK), "passed", (2, 0, 0)),
    "go/workspace-fail": Case(go_workspace(GO_BAD), "failed", (1, 1, 0), IN_GO),
    "cargo/member-fail": Case(
        {f"crates/a/{path}": text for path, text in runs.cargo(RS_BAD + RS_OK).items()}
        | with_task("cd crates/a && cargo test", {"Cargo.toml": '[workspace]\nmembers = ["crates/a"]\n'}),
        "failed", (1, 1, 0), ("crates/a/src/lib.rs", 1, "no sum")),

    "pnpm/pass": Case(workspace("pnpm -r test", "vitest", JS_OK), "passed", (2, 0, 0)),
    "pnpm/fail": Case(workspace("pnpm -r --no-bail test", "vitest", JS_BAD), "failed", (1, 1, 0), IN_B),
    "pnpm/jest-or-true": Case(workspace("pnpm -r test", "jest || true", JS_BAD), "failed", (1, 1, 0), IN_B),
    "pnpm/node-fail": Case(workspace("pnpm -r --no-bail test", "node --test", JS_BAD), "failed", (1, 1, 0), IN_B),
    "pnpm/one-leaves-early": Case(workspace("pnpm -r test", "mocha", "process.exit(0)"), "incomplete"),
    "turbo/pass": Case(workspace("turbo run test", "jest", JS_OK), "passed", (2, 0, 0)),
    "turbo/fail": Case(workspace("turbo run test --continue", "mocha", JS_BAD), "failed", (1, 1, 0), IN_B),
    "lerna/pass": Case(workspace("lerna run test --stream", "mocha", JS_OK), "passed", (2, 0, 0)),
    "lerna/fail": Case(workspace("lerna run test --stream --no-bail", "jest", JS_BAD), "failed", (1, 1, 0), IN_B),
    "nx/pass": Case(workspace("nx run-many -t test --output-style=stream", "mocha", JS_OK), "passed", (2, 0, 0)),
    "nx/fail": Case(workspace("nx run-many -t test", "mocha", JS_BAD), "failed", None, IN_B),
    "yarn/fail": Case(workspace("yarn workspaces run test", "jest", JS_BAD), "failed", (1, 1, 0), IN_B),
    "npm/workspaces-fail": Case(workspace("npm test --workspaces", "mocha", JS_BAD), "failed", (1, 1, 0), IN_B),
    "concurrently/pass": Case(workspace(BOTH, "mocha", JS_OK), "passed", (2, 0, 0)),
    "concurrently/fail": Case(workspace(BOTH, "mocha", JS_BAD), "failed", (1, 1, 0), IN_B),

    "jest/watches": Case(npm("jest --watch", JS_OK), "passed", (1, 0, 0)),
    "jest/watches-all": Case(npm("jest --watchAll", JS_OK), "passed", (1, 0, 0)),
    "vitest/watches": Case(npm("vitest watch", JS_OK), "passed", (1, 0, 0)),
    "mocha/watches": Case(npm("mocha -w", JS_OK), "passed", (1, 0, 0)),
    "node/watches": Case(npm("node --test --watch", JS_OK), "passed", (1, 0, 0)),
}
# fmt: on
