"""The dashboard: `streamlit run streamlit_app.py -- STUDY`."""

import sys

from analysis.dashboard.app import main
from labelaudit import annotate

main(sys.argv[1:], annotate)
