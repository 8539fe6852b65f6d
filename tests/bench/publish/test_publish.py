"""The tables and the chart, of rows that are made up here."""

import json
import xml.etree.ElementTree as ET

import chart
import pages
import pytest
import results


def line(case, ours, peer, verdict, **others):
    peers = [{"name": "CUB", "us": peer, "version": "3.0.1"}, {"name": "CuPy", "us": None}]
    times = {"ours_us": ours, "peer_us": peer, "floor_us": 1, "target_us": peer / 2}
    run = {"elapsed_s": 1, "card": "A card", "cores": 4, "seed": "7", "figures": {}}
    threads = {"one_thread_us": None, "all_threads_us": None}
    row = {"case": case, "peer": "CUB", "peers": peers, "verdict": verdict}
    return json.dumps(row | times | run | threads | others) + "\n"


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "first").write_text(
        line("gpu/count/i8/1GiB", 100, 4000, "met")
        + line("gpu/count/i32/1GiB", 1, 1, "missed")
        + line("gpu/equal/i32/1GiB", 10, 15, "missed")
        + line("gpu/select/i32/1GiB", 1, 100, "WRONG")
    )
    (tmp_path / "again").write_text(line("gpu/count/i32/1GiB", 20, 10, "missed"))
    return results.read([tmp_path / "first", tmp_path / "again"])


def test_misses_come_worst_first(rows):
    names = [row.case.split("/")[1] for row in results.misses(rows)]
    assert names == ["select", "count", "equal"]


def test_a_block_is_replaced_and_the_prose_is_kept(rows):
    page = "Before.\n<!-- bench grid count|select -->\nold\n<!-- end -->\nAfter.\n"
    filled = pages.fill(page, rows)
    assert filled == (
        "Before.\n<!-- bench grid count|select -->\n\n"
        "| Job | i8 | i32 |\n| --- | --- | --- |\n"
        "| `gpu/count/1GiB` | 100 (40×) | **20 (0.50×)** |\n"
        "| `gpu/select/1GiB` |  | **WRONG** |\n"
        "\n<!-- end -->\nAfter.\n"
    )
    assert pages.fill(filled, rows) == filled


def test_a_page_names_the_machine_and_missing_peers(rows):
    page = pages.fill("<!-- bench run -->\n<!-- end -->\n<!-- bench list -->\n<!-- end -->\n", rows)
    for words in ("A card, 4 cores, seed 7", "CUB 3.0.1", "1 of 4 rows", "4,000 CUB, no CuPy"):
        assert words in page


def test_the_csv_has_every_row_but_no_time_of_a_wrong_answer(rows, tmp_path):
    rows[0].figures = {"p99_us": 1234.5678, "slower_%": -0.351}
    pages.publish(rows, tmp_path)
    assert (tmp_path / "benchmarks.csv").read_text().splitlines() == [
        "case,verdict,ours_us,peer,peer_us,speed_up,one_thread_us,all_threads_us,"
        "floor_us,target_us,missing_peers,figures",
        "gpu/count/i8/1GiB,met,100,CUB,4000,40,,,1,2000,CuPy,p99_us=1235;slower_%=-0.35",
        "gpu/count/i32/1GiB,missed,20,CUB,10,0.50,,,1,5,CuPy,",
        "gpu/equal/i32/1GiB,missed,10,CUB,15,1.50,,,1,7.5,CuPy,",
        "gpu/select/i32/1GiB,WRONG,,CUB,100,,,,1,50,CuPy,",
    ]


@pytest.mark.parametrize("start", ["<!-- bench pie -->", "<!-- bench run -->\n<!-- bench run -->"])
def test_a_bad_marker_changes_no_file(rows, tmp_path, start):
    (tmp_path / "page.md").write_text(f"{start}\nkept\n<!-- end -->\n")
    with pytest.raises(ValueError, match="unknown form or no end"):
        pages.publish(rows, tmp_path)
    assert "kept" in (tmp_path / "page.md").read_text()
    assert not (tmp_path / "benchmarks.svg").exists()


def test_the_chart_shows_losses_but_no_wrong_answer(rows):
    dots = ET.fromstring(chart.draw(rows)).findall("{*}circle")
    sides = [
        (dot.get("class"), float(dot.get("cx")) > chart.x_of(1))
        for dot in dots
        if float(dot.get("cy")) > chart.TOP
    ]
    assert sides == [("met", True), ("missed", False), ("missed", True)]


def test_a_line_that_is_no_row_is_named(tmp_path):
    (tmp_path / "cut").write_text(line("gpu/count/i8/1GiB", 1, 2, "met") + '{"case": "gpu')
    with pytest.raises(ValueError, match="line 2 of"):
        results.read([tmp_path / "cut"])


STEPS_PAGE = "".join(
    f"<!-- bench {block} -->\n<!-- end -->\n"
    for block in ("run ^gpu/", "list ^gpu/", "run ^step/", "sizes ^step/")
)


def steps(folder, ours):
    path = folder / "steps"
    path.write_text(
        line("step/c/count/i32/64K", ours, 12, "met") + line("step/c/count/i32/1M", 9, 9, "missed")
    )
    return results.read([path])


def test_a_run_of_the_steps_alone_gives_what_a_whole_run_would(rows, tmp_path):
    rows[0].ours_us, rows[0].figures = 100.49, {"slower_%": -0.351}
    (tmp_path / "page.md").write_text(STEPS_PAGE)
    files = [tmp_path / name for name in ("page.md", "benchmarks.csv")]
    pages.publish(rows + steps(tmp_path, 4), tmp_path)
    whole = [path.read_text() for path in files]
    assert "| `step/c/count/i32` | 4 (3.00×) | **9 (1.00×)** |" in whole[0]

    pages.publish(rows + steps(tmp_path, 6), tmp_path)
    pages.publish(results.with_published(steps(tmp_path, 4), files[1], "^gpu/"), tmp_path)
    assert [path.read_text() for path in files] == whole


def test_only_the_rows_that_match_are_kept(rows, tmp_path):
    pages.publish(rows, tmp_path)
    merged = results.with_published(steps(tmp_path, 4), tmp_path / "benchmarks.csv", "equal")
    assert [row.case.split("/")[1] for row in merged] == ["equal", "c", "c"]
    with pytest.raises(ValueError, match="rows of two runs"):
        pages.fill("<!-- bench run -->\n<!-- end -->\n", merged)


def test_a_block_with_no_rows_is_left_and_named(rows, tmp_path):
    (tmp_path / "page.md").write_text(STEPS_PAGE)
    files = [tmp_path / name for name in ("page.md", "benchmarks.csv")]
    assert pages.publish(rows + steps(tmp_path, 4), tmp_path) == []
    whole = [path.read_text() for path in files]

    pages.publish(rows + steps(tmp_path, 6), tmp_path)
    left = pages.publish(steps(tmp_path, 4), tmp_path)
    assert left == ["<!-- bench run ^gpu/ -->", "<!-- bench list ^gpu/ -->"]
    assert [path.read_text() for path in files] == whole
