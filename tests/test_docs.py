"""The manual against the product: what it links, names and shows has to exist, and its examples to work."""

import ast
import asyncio
import json
import os
import re
import sys
from pathlib import Path

import aiohttp
import click
import pytest
from aiohttp import web

from agent.engines.scripted import call
from agent.mcp.servers import McpServer
from agent.projects.agents_file import parse_roster
from agent.skills import find_skills
from gateway.cli.main import deskhand
from gateway.cli.reference import keys
from gateway.daemon.wiring import running_daemon
from gateway.settings import Settings, open_config
from gateway.whatsapp.android.screens.read import own_ids_path, read_own_ids
from tests.support.manual import PAGES, ROOT
from tests.support.world import running_world

# Only what is listed runs, so that a new example never reaches a real service, phone or systemd by itself.
RUNNABLE = re.compile(
    r"(agent|completion|exec|memory|permission|project|room|routine add|send|task|token|usage|web"
    r"|config (get|show)|identity (set|show)|jobs --open|model status|plan list"
    r"|whatsapp (try|history|export))\b(?!.* (--model|-m) )"
)

every_page = pytest.mark.parametrize("page", PAGES.values(), ids=lambda page: page.path.name)


def parse(arguments, strictly):
    """Follow the arguments down to their command. Strictly, its values have to be valid too."""
    command, context = deskhand, None
    while True:
        context = click.Context(command, context)
        _, rest, _ = command.make_parser(context).parse_args(list(arguments))
        if not (isinstance(command, click.Group) and rest):
            break
        _, command, arguments = command.resolve_command(context, rest)
    try:
        if strictly:
            command.make_context(command.name, list(arguments), context)
    except click.BadParameter as error:
        # The files that examples name do not exist.
        if isinstance(error, click.MissingParameter) or not isinstance(
            error.param.type, click.Path | click.File
        ):
            raise


@every_page
def test_links_resolve(page):
    assert len(set(page.anchors)) == len(page.anchors)
    for file, anchor in page.links:
        assert file.exists()
        assert not anchor or anchor in PAGES[file].anchors, f"{file.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert PAGES.keys() - {file for file, _ in PAGES[readme].links} == {readme}


@every_page
def test_commands_parse(page):
    for arguments in page.commands:
        parse(arguments, strictly=True)
    for span in page.spans:
        if span.startswith("deskhand ") and span != "deskhand whatsapp NAME":
            parse(span.split()[1:], strictly=False)


@pytest.fixture(scope="module")
def setting_keys():
    return list(keys())


@every_page
def test_the_settings_that_are_named_exist(page, setting_keys):
    known = [key.name.replace("[]", "").replace("NAME", r"\w+") + "." for key in setting_keys]
    prefixes = {
        ".".join(name.split(".")[:depth]) for name in known for depth in range(2, name.count(".") + 1)
    }
    for span in page.spans:
        if re.fullmatch(r"\w+(\.\w+)+", span) and span.partition(".")[0] in Settings.model_fields:
            assert span.endswith(".md") or any(re.fullmatch(each, span) for each in prefixes), span


@every_page
def test_the_source_paths_that_are_named_exist(page):
    """In the text and in shell examples. A module has to be named by its whole path."""
    in_source = r"(?:agent|gateway|benchmarks|tests|prompts|examples|deploy|deskhand_client|\.ci)/[\w/.-]*"
    for word in " ".join([*page.spans, *page.blocks("sh")]).split():
        if re.fullmatch(rf"{in_source}|[\w/]+\.py", word) and word != "deskhand_functions.py":
            assert (ROOT / word).exists(), word


def test_the_architecture_names_the_right_file_for_each_class_and_function():
    text = (ROOT / "docs/architecture.md").read_text()
    places = re.findall(r"`([\w.]+)`\s+in\s+`([\w/]+\.py)`", text)
    assert places
    for name, path in places:
        node = ast.parse((ROOT / path).read_text())
        for part in name.split("."):
            node = next((each for each in ast.walk(node) if getattr(each, "name", None) == part), None)
            assert isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef), (name, path)


@every_page
def test_settings_examples_are_taken(page, home):
    for arguments in page.commands:
        match arguments:
            case ["config", "set", key]:
                open_config(home).set_typed(key, "1234")
            case ["config", "set" | "unset", *_] | ["model", "set" | "order", *_]:
                deskhand.main(arguments, standalone_mode=False)
    for block in page.blocks("json"):
        match data := json.loads(block):
            case {"mcpServers": servers}:
                assert all(map(McpServer.parse, servers.values()))
            case {"compose_box": name}:
                own_ids_path(home).write_text(block)
                assert name in read_own_ids(home).compose_box
            case {"trace": _}:
                pass  # A turn's result, which is compared with a real one below.
            case _:
                Settings(**data)


def test_agents_and_skills_load(home):
    rosters = [block for page in PAGES.values() for block in page.blocks("yaml") if "agents:" in block]
    skills = [block for page in PAGES.values() for block in page.blocks("markdown") if block[:3] == "---"]
    assert rosters and skills
    for block in rosters:
        roster = parse_roster(block, Path("agents.yaml"))
        assert roster.agents and not roster.problems
    for number, block in enumerate(skills):
        (folder := home.skills / str(number)).mkdir(parents=True)
        (folder / "SKILL.md").write_text(block)
    found = find_skills(home, home.workspace)
    assert not found.problems
    assert sum(skill.folder.parent == home.skills for skill in found.by_name.values()) == len(skills)


async def test_the_api_and_the_tools_are_as_documented(home):
    async def served(request):
        await daemon.loader.load()
        routes = [*request.app.router.routes(), *daemon.loader.loaded_routes()]
        return web.json_response([f"{route.method} {route.resource.canonical}" for route in routes])

    def shape(route):
        return re.sub(r":\w+|\{\w+\}", "*", route.partition("?")[0])

    open_config(home).update({"server.port": 0, "super_agent.model": "mock"})
    async with (
        running_daemon(home, more_routes=[web.get("/served", served)]) as daemon,
        aiohttp.ClientSession(
            daemon.url, headers={"Authorization": f"Bearer {daemon.tokens.owner()}"}
        ) as http,
    ):
        routes = await (await http.get("/served")).json()
        result = await (await http.post("/api/projects/0/super-agent/chat", json={"prompt": "hi"})).json()

    spans = [span for page in PAGES.values() for span in page.spans]
    is_route = re.compile(r"(GET|POST|PUT|PATCH|DELETE) /(api/|metrics)").match
    assert set(map(shape, filter(is_route, spans))) == set(map(shape, filter(is_route, routes)))
    [shown] = map(json.loads, PAGES[ROOT / "docs/api.md"].blocks("json"))
    assert (shown.keys(), shown["usage"].keys()) == (result.keys(), result["usage"].keys())
    assert daemon.catalog.keys() <= {span.partition("(")[0] for span in spans}


async def test_examples_that_need_no_outside_service_run(home, tmp_path, monkeypatch):
    """In the manual's order, from ~/code/shop, with Ana's chat on the phone."""

    def model(request):
        return call("reply", text="Hello") if "reply" in [tool.name for tool in request.tools] else "Done"

    (shop := tmp_path / "code/shop").mkdir(parents=True)
    (shop / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(shop)
    monkeypatch.setenv("HOME", str(tmp_path))
    examples = [each for page in PAGES.values() for each in page.commands if RUNNABLE.match(" ".join(each))]
    assert len(examples) >= 40
    with Path(os.devnull).open() as nothing:
        monkeypatch.setattr(sys, "stdin", nothing)
        async with running_world(home, model) as world:
            world.app.receive("Ana", "hi")
            await world.round()
            for arguments in examples:
                print("$ deskhand", *arguments)
                arguments = [os.path.expanduser(word) for word in arguments]  # noqa: PTH111
                assert not await asyncio.to_thread(deskhand.main, arguments, standalone_mode=False)
            python = [block for page in PAGES.values() for block in page.blocks("python")]
            [client] = [block for block in python if "deskhand_client" in block]
            await eval(compile(client, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {})
