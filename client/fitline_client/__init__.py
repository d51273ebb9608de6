"""Fit and question Fitline's models from pandas."""

from fitline_client.answers import Answer, Document
from fitline_client.dataset import Dataset
from fitline_client.errors import FitlineError, FitlineWarning
from fitline_client.fitline import Fitline
from fitline_client.job import Job
from fitline_client.model import Model

__all__ = ["Answer", "Dataset", "Document", "Fitline", "FitlineError", "FitlineWarning", "Job", "Model"]
