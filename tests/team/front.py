"""A server that stands in front of a real MLflow server, and can answer in its place."""

import threading
from contextlib import contextmanager

import requests
from werkzeug import Request, Response
from werkzeug.serving import make_server


@contextmanager
def front(upstream, intercept):
    """`intercept` gives a response to a request, or None to pass it on."""

    @Request.application
    def application(request):
        if (response := intercept(request)) is not None:
            return response
        headers = {"Content-Type": request.content_type or "application/json"}
        answer = requests.request(
            request.method, upstream + request.full_path, data=request.get_data(), headers=headers
        )
        return Response(answer.content, answer.status_code, content_type=answer.headers.get("Content-Type"))

    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
