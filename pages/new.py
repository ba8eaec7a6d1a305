"""What should the next run study?"""

import streamlit as st

from circuit_core.schema.errors import UserError
from circuit_core.studies.running.study_file import load_study
from pages.widgets.new.jobs import jobs_panel
from pages.widgets.new.launch import launch_panel, name_field
from pages.widgets.new.study_form import study_form
from pages.widgets.shell import text
from pages.widgets.shell.page import header

header(
    "What should the next run study?",
    "Choose a model and examples, preview them and the cost, then start. The job goes on if you close this tab.",
)
with st.container(key="jobs"):
    jobs_panel()
form, launch = st.columns(2, gap="large")
with launch:
    name = name_field()
try:
    with form:
        study = study_form()
    config = load_study(study, name=name)
except UserError as error:
    with launch:
        text.warning(error)
else:
    with launch:
        launch_panel(config)
