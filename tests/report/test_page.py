"""`tune report`, as Chromium shows it. Usage: test_page.py BUILD_FOLDER"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import browser
import fleet

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
MARKUP = '</script><!--<img src=x onerror="alert(1)">&amp; @DATA@ µ'

# Each GPU's winner is another row, and the first one's fails on the last.
RECORDINGS = {"one": [1, 2, 3, 4], "two": [30, 10, 20, 40], "three": ["", 8, 6, 2]}


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.browser = browser.Browser(cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)
        cls.tune_scripted("fleet", fleet.SECTIONS, "op=sum", "kind=f32", "n=1024")
        fleet.fill(cls.folder / "fleet.db")
        cls.fleet = cls.report("fleet")

    @classmethod
    def tune(cls, db: str, *arguments: str) -> str:
        environment = os.environ | {"HOME": str(cls.folder), "LD_LIBRARY_PATH": str(BUILD / "fake")}
        environment.pop("XDG_CACHE_HOME", None)
        command = [BUILD / "bin/tune", *arguments, "--db", f"{db}.db"]
        run = subprocess.run(command, cwd=cls.folder, env=environment, capture_output=True)
        assert run.returncode == 0, run.stderr.decode()
        return run.stdout.decode()

    @classmethod
    def tune_scripted(cls, db: str, sections: dict, *problem: str) -> None:
        space = (ROOT / "tests/fake/scripted.yaml").read_text()
        for key, value in sections.items():
            space = re.sub(rf"(?m)^{key}:.*\n( .*\n)*", "", space) + f"{key}: {json.dumps(value)}\n"
        (cls.folder / f"{db}.yaml").write_text(space)
        shutil.copy(ROOT / "tests/fake/scripted.cu", cls.folder)
        flags = [f"--problem={setting}" for setting in problem]
        cls.tune(db, "--space", f"{db}.yaml", "--budget", "3", *flags)

    @classmethod
    def report(cls, db: str) -> Path:
        cls.tune(db, "report", "-o", f"{db}.html")
        return cls.folder / f"{db}.html"

    def tearDown(self) -> None:
        self.assertEqual(self.browser.complaints(), [])
        shown = self.browser.evaluate("document.querySelector('main').innerHTML")
        self.assertNotRegex(shown, r"NaN|undefined|Infinity|\bnull\b|\[object")

    def each(self, selector: str, value: str = "e.textContent") -> list:
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => {value})"
        )

    def navigate(self, action: str) -> None:
        self.browser.evaluate(
            f"new Promise((done) => {{ addEventListener('hashchange', done); {action} }})"
        )

    def test_a_hundred_thousand_trials_fit_in_2_mb_with_every_detail(self) -> None:
        summary = json.loads(self.tune("fleet", "report", "-o", "again.html", "--json"))
        print(summary)
        self.assertEqual((summary["results"], summary["without_details"]), (735, 0))
        self.assertLess(self.fleet.stat().st_size, 2_000_000)
        self.assertEqual(self.fleet.read_bytes(), (self.folder / "again.html").read_bytes())
        self.browser.open(self.fleet)
        self.assertIn("245 problems on 3 GPUs, from 102,900 trials", self.each("#winners")[0])

    def test_every_card_is_there_and_fits_in_each_width_and_scheme(self) -> None:
        cards = "speed-up bandwidth spread progress effects heat failures occupancy flight gpus"
        backgrounds = set()
        for width, scheme in (1280, "light"), (800, "light"), (360, "dark"):
            self.browser.open(self.fleet, "", width, scheme)
            self.assertEqual(self.each(".card", "e.id"), [*cards.split(), "winners"])
            self.assertEqual(self.each("html", "e.scrollWidth <= e.clientWidth"), [True])
            backgrounds.add(*self.each("body", "getComputedStyle(e).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)

    def test_the_charts_are_drawn_to_scale(self) -> None:
        self.browser.open(self.fleet, "ktune.gpu=Small+GPU&op=max&kind=f64&n=2^28")
        asked = ["fleet", "op=max", "kind=f64", "n=2^28", "--gpu", "Small GPU", "--json"]
        [analysis] = json.loads(self.tune("fleet", "explain", *asked))["explanations"]
        self.assertIn("limit 320 GB/s", self.each("#bandwidth .limit"))
        [zero] = self.each("#bandwidth .axis", "e.y1.baseVal.value")
        limit = self.each("#bandwidth .limit line", "e.y1.baseVal.value")[-1]
        [dot] = self.each("#bandwidth .dot[r='6.5']", "e.cy.baseVal.value")
        self.assertAlmostEqual((zero - dot) / (zero - limit), analysis["gbps"] / 320, places=2)
        bars = self.each("#spread .bar", "parseInt(e.textContent)")
        self.assertEqual(sum(bars), fleet.TRIALS)
        marks = self.each("#spread .winner line, #spread .default line", "e.x1.baseVal.value")
        self.assertGreater(marks[0], marks[1])  # the default is slower
        self.assertEqual(self.each("#effects h3", "e.firstChild.data")[0], "unroll")
        self.assertEqual(self.each("#heat .chosen"), ["100%"])

    def test_pickers_rows_and_the_filter_choose_what_is_shown(self) -> None:
        self.browser.open(self.fleet, "ktune.gpu=Middle+GPU&op=min&kind=u8&n=65536")
        self.assertEqual(self.each("h1"), ["fleet op=min kind=u8 n=2^16 on Middle GPU"])
        self.navigate("""const op = document.querySelectorAll("select")[2];
            op.value = "argmax"; op.dispatchEvent(new Event("change"));""")
        self.assertEqual(self.each("h1"), ["fleet op=argmax kind=u8 n=2^16 on Middle GPU"])
        self.browser.evaluate("""{ const filter = document.querySelector("input");
            filter.value = "op=sum i64 Small"; filter.dispatchEvent(new Event("input")); }""")
        self.assertEqual(len(self.each("#winners tbody tr")), len(fleet.SIZES))
        self.navigate("document.querySelector('#winners tbody tr').click()")
        self.assertEqual(self.each("h1"), ["fleet op=sum kind=i64 n=2^10 on Small GPU"])

    def test_replayed_gpus_are_marked_and_show_what_each_winner_costs(self) -> None:
        for gpu, times in RECORDINGS.items():
            rows = [f"{i // 2},{i % 2},{ms}\n" for i, ms in enumerate(times)]
            (self.folder / f"tiny.{gpu}.csv").write_text("".join(["a,b,time_ms\n", *rows]))
            self.tune("tiny", "--replay", f"tiny.{gpu}.csv")
        self.browser.open(self.report("tiny"))
        self.assertIn("REPLAYED", self.each(".caution")[0])
        self.assertEqual(self.each("#gpus .tag"), ["replayed"] * 3)
        costs = self.each("#gpus .heat tbody tr", "[...e.cells].map((c) => c.textContent)")
        self.assertCountEqual(costs[0][1:], ["its own", "3.00\u00d7", "fails"])
        self.assertEqual(self.each("#occupancy, #flight, #bandwidth"), [])

    def test_baselines_stand_beside_the_winner(self) -> None:
        step = {"grid": 1, "block": 32, "args": ["count", "time", "x", "y", "ticket", "spare"]}
        baselines = {
            "vendor": {"kernel": "scripted<right>", **step},
            "flawed": {"kernel": "scripted<writes_half>", **step},
        }
        self.tune_scripted("baselines", {"baselines": baselines}, "n=8")
        self.browser.open(self.report("baselines"))
        tiles = "\n".join(self.each(".tile"))
        self.assertRegex(tiles, r"Baseline vendor.*1\.\d\d. slower than the winner")
        self.assertIn("Baseline flawedwrong-result", tiles)

    def test_time_is_plotted_against_energy_with_the_pareto_front(self) -> None:
        times = "100 if block == 960 else 160 if block == 260 else 240"
        let = {"fault": '"right"', "shared": 0, "micros": times}
        self.tune_scripted("power", {"params": {"block": [960, 260, 160]}, "let": let}, "n=1")
        flags = ["--problem=n=1", "--objective=energy", "--strategy=exhaustive"]
        self.tune("power", "--space", "power.yaml", *flags)
        self.browser.open(self.report("power"))
        place = "[e.cx.baseVal.value, e.cy.baseVal.value]"
        fastest, least = self.each("#energy .dot.winner", place)
        [beaten] = self.each("#energy .dot.par", place)
        self.assertTrue(fastest[0] < least[0] < beaten[0])
        self.assertTrue(fastest[1] < beaten[1] < least[1])  # y grows downwards
        self.assertEqual(self.each("#energy .label"), ["least time", "least energy"])
        self.assertEqual(self.each("#energy td code"), ["block=960", "block=260"])

    def test_an_imported_winner_is_marked_and_has_no_trials(self) -> None:
        self.tune("fleet", "export", "--format", "json", "--gpu", "Small GPU", "-o", "small.json")
        self.tune("imported", "import", "small.json")
        self.browser.open(self.report("imported"))
        self.assertIn("IMPORTED", self.each(".caution")[0])
        self.assertEqual(self.each(".card", "e.id"), ["speed-up", "bandwidth", "flight", "winners"])

    def test_an_unknown_limit_is_shown_as_unknown(self) -> None:
        self.tune("fleet", "export", "--format", "json", "--gpu", "Small GPU", "-o", "small.json")
        export = self.folder / "small.json"
        export.write_text(export.read_text().replace(str(320 * 10**9), "0"))
        self.tune("integrated", "import", "small.json")
        self.browser.open(self.report("integrated"))
        self.assertIn("limit is not known", self.each("#bandwidth")[0])
        self.assertIn("unknown", self.each("#winners td"))
        self.assertEqual(self.each("#bandwidth .limit, #flight"), [])

    def test_text_stays_text_in_a_problem_with_no_winner(self) -> None:
        fault = '"right" if block == 256 else "writes_half"'
        sections = {"let": {"fault": fault, "micros": 1, "shared": 0}, "default": {"block": 256}}
        self.tune_scripted("markup", sections)
        db = sqlite3.connect(self.folder / "markup.db")
        db.execute("DELETE FROM winners")
        db.execute("UPDATE gpus SET name = ?", [MARKUP])
        db.execute("UPDATE trials SET detail = ? WHERE outcome != 'ok'", [MARKUP])
        db.commit()
        db.close()
        self.browser.open(self.report("markup"))
        self.assertEqual(self.each("h1 span"), [f"on {MARKUP}"])
        self.assertEqual(self.each("#failures pre"), [MARKUP])
        self.assertEqual(self.each(".chips"), ["no winner"])
        self.assertEqual(self.each("img"), [])

    def test_marks_and_a_page_short_of_room_show(self) -> None:
        shutil.copy(self.folder / "fleet.db", self.folder / "crowd.db")
        fleet.crowd(self.folder / "crowd.db")
        page = self.report("crowd")
        self.assertLess(page.stat().st_size, 2_000_000)
        self.browser.open(page, "op=sum&kind=f32&n=1025")
        self.assertEqual(self.each(".chips .tag"), ["provisional", "bits vary", "throttled GPU"])
        self.assertIn("only its winner", self.each(".caution")[0])

    def test_a_range_shows_a_band_for_each_region_and_curves_that_cross(self) -> None:
        micros = "10 if (n <= 300) == (block == 64) else 12"
        sections = {
            "problem": {"n": {"range": [1, 4096]}},
            "params": {"block": [64, 128]},
            "let": {"fault": '"right"', "micros": micros, "shared": 0},
        }
        self.tune_scripted("line", sections)
        self.browser.open(self.report("line"), width=360)
        self.assertEqual(self.each("html", "e.scrollWidth <= e.clientWidth"), [True])
        bands = [title for title in self.each("svg title") if title.startswith("n=")]
        self.assertEqual(bands, ["n=1..300\nA: block=64", "n=301..2^12\nB: block=128"])
        self.assertLessEqual({"A: block=64", "B: block=128"}, set(self.each("svg title")))

    def test_a_range_of_three_sizes_is_drawn_slice_by_slice(self) -> None:
        micros = "10 if (k <= 16) == (block == 64) else 12"
        sections = {
            "problem": {key: {"range": [2, 128]} for key in "mnk"},
            "params": {"block": [64, 128]},
            "let": {"fault": '"right"', "micros": micros, "shared": 0},
        }
        self.tune_scripted("cube", sections)
        self.browser.open(self.report("cube"))
        for index, config in (0, "block=64"), (-1, "block=128"):
            self.browser.evaluate(f"""{{ const k = document.querySelector(".card select");
                k.selectedIndex = [...k.options].at({index}).index;
                k.dispatchEvent(new Event("change")); }}""")
            [region] = [title for title in self.each("svg title") if title.startswith("m=")]
            self.assertIn(config, region)

    def test_the_picture_script_takes_a_picture(self) -> None:
        picture = self.folder / "picture.png"
        command = [ROOT / "scripts/report-picture", self.folder / "fleet.db", picture, "op=min"]
        subprocess.run(command, env=os.environ | {"TUNE": str(BUILD / "bin/tune")}, check=True)
        self.assertGreater(picture.stat().st_size, 100_000)  # an empty page has a fifth of that
        self.browser.open(self.fleet)


if __name__ == "__main__":
    if not browser.PROGRAM:
        print("Skipped: there is no Chromium.")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
