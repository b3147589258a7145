"""`collab serve`: the OpenAI API's routes over `api/service`."""
