"""The dashboard: `streamlit run streamlit_app.py -- STUDY`."""

import sys

from analysis.dashboard.app import main

main(sys.argv[1:])
