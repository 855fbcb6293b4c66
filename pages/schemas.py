import streamlit as st

from visipam.ui.map.settings import has_encoder
from visipam.ui.schemas import marking, objects

st.header("Schemas", help="What do these objects have in common, and where is this landmark on them all?", anchor=False)
marking.say_if_a_link_lacks_marks()
chosen = objects.pick()
if len(chosen) < 2:
    st.info("Choose at least two objects, or drop your own.")
elif has_encoder():
    bench = marking.Bench.of(chosen)
    marking.show_gallery(bench)
    marking.show_checking(bench)
    marking.show_results(bench)
