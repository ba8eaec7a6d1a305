"""The New run page in real Chromium, with real jobs on the tiny model."""

import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.synthetic_run import synthetic_run
from circuit_core.compute.jobs import list_jobs
from circuit_core.data.sample import sample_csv
from circuit_core.data.sources import named_sources
from circuit_core.store.library import open_named
from circuit_core.studies.running.study_file import load_study

PATIENCE = 90_000  # milliseconds, for what imports torch
BAD_ROWS = "The sky is,The tall grass is,blue,green,pronoun,park\n<b>*a*</b>,<b>*a*</b>,he,she,pronoun,park\n"


@pytest.fixture
def form(tab, tiny_model_folder):
    tab.open("new")
    choose(tab, "Model", str(tiny_model_folder))
    tab.page.set_default_timeout(PATIENCE)
    yield tab
    for job in list_jobs():
        job.dismiss()


def choose(tab, label, option):
    field = tab.page.get_by_role("combobox", name=label).first
    field.scroll_into_view_if_needed()
    field.click()
    field.fill(option)
    tab.click(tab.page.get_by_role("option").filter(has_text=option).first)


def type_in(tab, label, words):
    tab.page.get_by_role("textbox", name=label, exact=True).fill(words)
    tab.after(lambda: tab.page.keyboard.press("Tab"))


def press(tab, name):
    tab.click(button(tab, name))


def button(tab, name):
    return tab.page.get_by_test_id("stMain").locator("button:visible").filter(has_text=name)


def upload(tab, files):
    files = [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files.items()]
    tab.page.locator("input[type=file]").set_input_files(files)
    expect(button(tab, "Remove")).to_be_visible()
    tab.settle()


def downloaded(tab, name):
    with tab.page.expect_download() as download:
        button(tab, name).click()
    return Path(download.value.path()).read_text()


def test_an_upload_with_unknown_columns_and_bad_rows_runs_to_its_end(form, new_tab, server):
    earlier = synthetic_run("mine", 30, k=2)
    press(form, "Compare datasets")
    press(form, "Your files")
    assert downloaded(form, "A sample file") == sample_csv()
    rows = sample_csv().partition("\n")[2]
    upload(form, {"prompts.csv": f"Prompt,Control,Target,wrong,task,place\n{rows}{BAD_ROWS}"})
    expect(button(form, "Start")).to_have_count(0)
    for ours, theirs in (("Clean prompt", "Prompt"), ("Corrupted prompt", "Control"), ("Answer", "Target")):
        choose(form, ours, theirs)
    press(form, "Preview")
    listed = form.page.locator(".st-key-bad-rows")
    expect(listed).to_contain_text("prompts.csv, row 122: unequal token lengths")
    expect(listed).to_contain_text("prompts.csv, row 123: the clean and corrupted prompts are identical")
    expect(button(form, "Start")).to_be_disabled()
    expect(form.page.locator(".st-key-cost b").first).to_have_text("300")
    expect(form.page.locator(".st-key-ability tbody tr")).to_have_count(5)
    expect(form.page.locator(".tokens .changed").first).to_be_visible()
    form.click(form.page.get_by_text("Leave out 2 rows"))
    study = tomllib.loads(downloaded(form, "Study file"))

    form.page.get_by_role("textbox", name="Name of the run").fill("mine")  # Start itself takes the focus from it
    button(form, "Start").click()
    expect(button(form, "Cancel")).to_be_visible()
    form.page.close()
    tab = new_tab(server)
    tab.open("new")
    expect(tab.page.locator(".st-key-jobs")).to_contain_text("mine-2")
    tab.page.reload()
    button(tab, "Open the run").click(timeout=PATIENCE)
    expect(tab.page.get_by_text("Rows left out (2)")).to_be_visible(timeout=PATIENCE)
    assert tab.query == {"run": "mine-2"} and not tab.problems()
    assert open_named("mine-2").config == load_study(study, name="mine-2")
    assert open_named("mine").manifest == earlier.manifest


def test_a_job_is_cancelled_and_resumed_while_the_app_stays_usable(form):
    jobs = form.page.locator(".st-key-jobs")
    button(form, "Start").click()
    expect(jobs.get_by_role("progressbar")).to_be_visible()
    form.go("Runs")
    form.go("New run")
    button(form, "Cancel").click()
    expect(jobs).to_contain_text("Cancelled at")
    (job,) = list_jobs()
    assert job.status().state == "cancelled" and job.config.refinement.sizes
    button(form, "Resume").click()
    expect(button(form, "Cancel")).to_be_visible()
    assert [(each.config, each.status().state) for each in list_jobs()] == [(job.config, "running")]


def test_a_failure_shows_its_cause(form, tmp_path):
    choose(form, "Model", str(tmp_path / "*gone*"))
    press(form, "Preview")
    cause = f"There is no model folder {tmp_path / '*gone*'}."
    assert cause in form.problems()[0]
    expect(button(form, "Start")).to_be_disabled()
    choose(form, "Model", str(tmp_path))
    button(form, "Start").click()
    expect(form.page.locator(".st-key-jobs")).to_contain_text("has no readable config.json", timeout=PATIENCE)
    button(form, "Dismiss").click()
    expect(button(form, "Resume")).to_have_count(0)
    assert not list_jobs()


def test_a_template_of_linked_words_and_files_of_splits(form):
    press(form, "Built-in tasks")
    press(form, "A template")
    type_in(form, "Sentence, with slots in braces", "At the {place}, the capital of {country.name} is")
    type_in(form, "Answer", "{country.capital}")
    type_in(form, "Wrong answer", "{new.country.capital}")
    words = "France/Paris, Italy/Rome, Spain/Madrid, Japan/Tokyo, Peru/Lima, Cuba/Havana, Egypt/Cairo"
    type_in(form, "Words for country, each as name/capital", words)
    press(form, "Preview")
    assert not form.problems()
    country = form.page.locator(".tokens .changed .clean").inner_text().strip()
    capital = dict(entry.split("/") for entry in words.split(", "))[country]
    expect(form.page.get_by_text(f"Answer “ {capital}”")).to_be_visible()

    press(form, "A template")
    press(form, "Your files")
    header, *rows = sample_csv().splitlines(keepends=True)
    upload(form, {"train.csv": "".join([header, *rows[:40]]), "test.csv": "".join([header, *rows[40:47]])})
    expect(form.page.locator(".st-key-cost")).to_contain_text("40 train, 7 test", timeout=PATIENCE)
    form.go("Runs")
    form.go("New run")
    assert list(named_sources(load_study(tomllib.loads(downloaded(form, "Study file"))).data)) == ["splits"]


def test_the_suggested_template_works_as_it_is_and_a_column_can_be_ordinary(form):
    press(form, "Built-in tasks")
    press(form, "A template")
    type_in(form, "Sentence, with slots in braces", "The capital of {country.name} is")
    press(form, "Preview")
    expect(form.page.locator(".tokens .changed").first).to_be_visible()
    expect(button(form, "Start")).to_be_enabled()

    press(form, "A template")
    press(form, "Your files")
    upload(form, {"sides.csv": sample_csv().replace("task,place", "task,split", 1)})
    expect(form.page.get_by_text("mark it as ordinary").first).to_be_visible()
    choose(form, "Treat as ordinary columns", "split")
    expect(form.page.locator(".st-key-cost b").first).to_have_text("120")
