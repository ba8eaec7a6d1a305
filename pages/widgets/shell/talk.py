"""Saved views, and presenting them. The parameter `slide` holds the number of the view being presented."""

import streamlit as st

from circuit_core.store.views import View, delete_view, move_view, read_talk, save_view
from pages.widgets.shell import drafts, text, view


def _show(saved: View, slide: int | None = None) -> None:
    st.switch_page(view.script(saved.page), query_params=saved.query | ({"slide": str(slide)} if slide else {}))


def _save(page: str, default_title: str) -> None:
    query = {"run": st.session_state[view.SHOWN_RUN]} | st.query_params.to_dict()
    title, last = st.session_state["view-title"].strip(), read_talk().views[-1:]
    sent_twice = not title and any((saved.page, saved.query) == (page, query) for saved in last)  # the first cleared it
    if not sent_twice:
        save_view(title or default_title, page, query)


def _view_row(saved: View, place: int, count: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False, width=420):
        label = text.literal(f"{place}. {saved.title}")
        st.page_link(view.script(saved.page), label=label, query_params=saved.query, width="stretch")
        for action, icon, callback, args, disabled in (
            ("Move up", "arrow_upward", move_view, (saved.id, -1), place == 1),
            ("Move down", "arrow_downward", move_view, (saved.id, 1), place == count),
            ("Delete", "delete", delete_view, (saved.id,), False),
        ):
            key = f"{action.lower().replace(' ', '-')}-{saved.id}"
            st.button("", key, action, callback, args, icon=f":material/{icon}:", type="tertiary", disabled=disabled)


def saved_views(page: str, page_title: str) -> None:
    """The sidebar's part: save this view, put views in order, and start presenting."""
    talk = read_talk()
    if talk.problem:
        text.warning(talk.problem)
    # Filled only while open, so that a long talk does not slow every click.
    menu = st.popover("Saved views", icon=":material/bookmarks:", width="stretch", key="views", on_change="rerun")
    if menu.open:
        with menu:
            with drafts.unsent("view title"), st.form("save-view", clear_on_submit=True, border=False, width=420):
                st.text_input("Title", key="view-title", placeholder="What this view shows, as a slide's heading")
                st.form_submit_button("Save this view", on_click=_save, args=(page, page_title), type="primary")
            for place, saved in enumerate(talk.views, 1):
                _view_row(saved, place, len(talk.views))
    if talk.views:
        label, first = f"Present ({len(talk.views)})", (talk.views[0], 1)
        st.button(label, icon=":material/slideshow:", on_click=_show, args=first, width="stretch")


def slide_frame() -> None:
    """A slide's title, and the buttons behind the arrow keys and Escape."""
    views = read_talk().views
    slide = view.number("slide", 1, len(views))
    title = views[slide - 1].title if slide else ""
    st.html(f"<header class='page slide'>{text.tag('h1', title)}</header>")
    with st.container(key="slide-bar", horizontal=True, vertical_alignment="center", width="content"):
        if slide:
            for label, key, to in (("Previous", "Left", slide - 1), ("Next", "Right", slide + 1)):
                there = 1 <= to <= len(views)
                args = (views[to - 1], to) if there else None
                st.button(label, shortcut=key, type="tertiary", on_click=_show, args=args, disabled=not there)
            st.text(f"{slide} / {len(views)}")
        st.button("Exit", shortcut="Esc", type="tertiary", on_click=view.update, kwargs={"slide": None})
