import streamlit as st

from visipam.ui import routes, server

app = st.App(server.show_page, routes=[routes.route()], lifespan=server.lifespan)
