import streamlit as st

from visipam.ui.home import sections

st.title("Mark a point on a chair. Where is it on a horse?", anchor=False)
st.write(
    "People answer readily. **visiPAM** (Webb, Fu, Bihl, Holyoak and Lu) predicts their answers: it makes a graph of "
    "each object, and matches the two graphs. This bench runs that model and others, sets them beside people, "
    "and helps you run a study of your own."
)
example, directory, footer = st.container(), st.container(), st.container()
with directory:
    sections.show_directory()
with example:
    sections.show_example()
with footer:
    sections.show_footer()
