"""The investor's pages."""

from flask import Blueprint

blueprint = Blueprint("investor", __name__)
