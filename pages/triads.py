import streamlit as st

from visipam.ui.triads import answers
from visipam.ui.triads.problem import edit_problem, pick_problem

st.title("Triads")
st.write(
    "SMERF (Handler and Cooper) aligns two sets of three figures in a Markov random field. Click an upper figure to "
    "point at it, then the lower figure that goes with it, and see what SMERF and PAM say."
)
controls, sets = st.columns([2, 3], gap="large")
with controls:
    problem = pick_problem()
    pointed, answer = answers.ask()
    solution = answers.run_smerf(problem)
with sets:
    answers.show_sets(solution, pointed, revealed=answer is not None)
with st.expander("Edit the figures"):
    edit_problem(problem)

if answer is not None:
    smerf, pam = st.columns(2, gap="large")
    with smerf:
        answers.show_smerf(solution, pointed, answer)
    st.header("How SMERF got there")
    st.write("Highest Confidence First: at each step, the site that is surest of its best label takes it.")
    answers.show_steps(solution)

st.header("The relational shift")
st.write(
    "People give more relational answers as an experiment goes on. Here each of SMERF's answers to a cross-mapped "
    "problem draws its prior towards answers of the same kind."
)
answers.show_shift()

if answer is not None:
    with pam:  # last, so that loading torch holds up nothing else
        answers.show_pam(problem, pointed)
