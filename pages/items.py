import streamlit as st

from visipam.errors import UserError
from visipam.ui.items import views
from visipam.ui.session import address, session
from visipam.ui.widgets import bound, studies
from visipam.ui.widgets.results import show_warnings
from visipam.ui.widgets.study_models import pick_models

VIEWS = {"Item": views.show_item, "Gallery": views.show_gallery, "Table": views.show_listing}

study = studies.pick_study()
st.header("Items", help="What did people do on this item, and what did the model do? Where does it fail worst?")
with st.sidebar:
    models_slot = st.container()
choice, filters = studies.pick_exclusions(study), studies.pick_filters(study)
analysis = studies.analysis_of(study, choice, filters)
if address.visit().sent_here:
    address.visit().sent_here, item = False, session().choices.item
    if filters and (analysis.selected["item"] == item).sum() < (study.markers["item"] == item).sum():
        session().choices.only = {}
        address.notify(f"The filters were cleared, to show item {item}.")
        st.rerun()
if analysis.selected.empty:
    raise UserError("No item passes these filters.")
with models_slot:
    browser = views.Browser(analysis, pick_models(study))
    listed = views.pick_order(browser)
show_warnings(views.warnings(analysis))

view, tab = bound.tabs(session().items, "view", VIEWS)
with tab:
    VIEWS[view](browser, listed)
