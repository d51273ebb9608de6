"""Steps that a user takes in the workbench."""

import os
import subprocess
import sys

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def row_of(page, table, text):
    return page.get_by_role("table", name=table, exact=True).get_by_role("row").filter(has_text=text)


def settle(page):
    expect(page.get_by_text("Working…")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text(encoding="utf-8")


def drop(page, name, text):
    page.get_by_label("Drop a file").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def choose(page, **labelled):
    """Picks an option by its words in each list; an underscore in a label stands for a blank."""
    for label, words in labelled.items():
        page.get_by_label(label.replace("_", " "), exact=True).select_option(label=words)


def tick(page, *names):
    for name in names:
        page.get_by_role("checkbox", name=name, exact=True).check()


def shown_calls(page):
    settle(page)
    for summary in (summaries := page.get_by_text("The call, in curl and Python").all()):
        summary.click()
    expect(page.locator("details pre")).to_have_count(2 * len(summaries))
    return page.locator("details pre").all_inner_texts()


def run_as_copied(calls, folder):
    """Each call must print its result or save it, and that result must be no refusal."""
    options = {"cwd": folder, "env": os.environ | {"FITLINE_KEY": "s3cret", "no_proxy": "*"}, "capture_output": True}
    for curl in calls[::2]:
        before = set(folder.iterdir())
        printed = subprocess.run(["bash", "-ec", curl], check=True, **options).stdout
        (saved,) = set(folder.iterdir()) - before or [None]
        assert b'"request_id"' not in (answer := printed or saved.read_bytes()), (curl, answer)
        if saved:
            saved.unlink()
    program = "\nprint('\\f')\n".join(calls[1::2])
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", program], **options)
    assert done.returncode == 0, done.stderr.decode()
    for python, printed in zip(calls[1::2], done.stdout.split(b"\f"), strict=True):
        assert printed.strip() or (folder / python.split('"')[-2]).stat().st_size, python
