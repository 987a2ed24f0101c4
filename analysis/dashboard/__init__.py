"""The Streamlit app. Its pages lay out tables that they did not compute."""
