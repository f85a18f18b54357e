"""Sentences for checking an exported model, and for putting any model's similarities on one scale."""

import numpy as np

from discovery.index.arrays import Floats
from discovery.index.model import Model

PROBES = (
    ("Will it rain in Oslo tomorrow?", "weather forecast: Get the forecast for a city for the next seven days."),
    ("refund the duplicate charge on order 1182", "create refund: Return all or part of a payment to the customer."),
    ("Merge these two PDFs and number the pages", "pdf tools: Split, merge, rotate and stamp PDF documents."),
    ("why is this SQL query so slow?", "query tuning: Read execution plans and choose indexes for a database."),
    ("Book a table for four at 8pm", "reserve restaurant: Make a reservation for a given time and party size."),
    ("How do I say 'good morning' in Korean?", "translate text: Translate text from one language to another."),
    ("open a pull request for my branch", "GitHub: Work with repositories, issues, reviews and pull requests."),
    ("I need a logo for my bakery", "generate image: Draw a picture or an icon from a written description."),
    ("Remind me to call the dentist on Friday", "add reminder: Create a reminder with a title and a due date."),
    ("what's NVDA trading at", "stock quote: Look up the latest price of a share by its ticker symbol."),
    (
        "The pod keeps restarting with CrashLoopBackOff",
        "kubernetes debugging: Diagnose failing workloads in a cluster.",
    ),
    ("Put on something calm while I cook", "play music: Start a song, an album or a playlist on a speaker."),
    ("Find me a cheap flight to Lima in March", "search flights: List fares between two airports on given dates."),
    ("tell the team that the release is delayed", "send message: Post a message to a chat channel or a person."),
    ("How many calories are in an avocado?", "nutrition facts: Get the energy, fat and protein of a food."),
    ("Turn this recording into subtitles", "transcribe audio: Convert speech to text, with timestamps."),
)
"""Pairs of a request and the description that serves it. No two pairs share a subject."""


def similarity_scale(model: Model) -> Floats:
    """The model's width, and its mean cosines between unrelated and between matching texts."""
    documents = model.documents([text for _, text in PROBES])
    cosines = model.queries([request for request, _ in PROBES]) @ documents.T
    matching = np.eye(len(PROBES), dtype=bool)
    return np.array([documents.shape[1], cosines[~matching].mean(), cosines[matching].mean()])
