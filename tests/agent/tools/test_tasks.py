async def test_a_task_from_start_to_end(bench, tmp_path):
    bench.projects.add(tmp_path, "Shop")
    await bench.ok("create_task", title="Water plants")
    await bench.ok("create_task", title="Pay rent", due="2027-02-01", project="shop", details="By transfer")
    both = "#2 [open] Pay rent (Shop, due 2027-02-01)\n#1 [open] Water plants (workspace)"
    assert await bench.ok("list_tasks") == both
    await bench.ok("update_task", id=2, due="", state="doing")
    assert await bench.ok("get_task", id=2) == "#2 [doing] Pay rent (Shop)\nBy transfer"
    await bench.ok("complete_task", id=2)
    assert await bench.ok("list_tasks", project="Shop") == "No tasks."
    assert await bench.ok("list_tasks", state="done") == "#2 [done] Pay rent (Shop)"


async def test_bad_input_is_named_and_stores_nothing(bench):
    assert "YYYY-MM-DD" in await bench.error("create_task", title="x", due="01/02/2027")
    assert "no project" in await bench.error("create_task", title="x", project="nowhere")
    assert "title" in await bench.error("create_task", title=" ")
    assert "no task" in await bench.error("get_task", id=10**30)
    assert await bench.ok("list_tasks", state="all") == "No tasks."
