"""The dashboard: `streamlit run streamlit_app.py -- STUDY`."""

import sys

import annotate
from analysis.dashboard.app import main

main(sys.argv[1:], annotate)
