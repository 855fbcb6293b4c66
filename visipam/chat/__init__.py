"""A study's task, given to a chat model: the questions, the endpoint, the reading of replies, and a run's folder."""
