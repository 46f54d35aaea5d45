"""A server in this process, which shares its compiled games and warms up no agent."""

import socket
import threading

import uvicorn

from plyzero.serve.app import make_app
from plyzero.serve.database import Database
from plyzero.serve.referee import Referee


class Site:
    """It keeps its address and its file of games from one start to the next."""

    def __init__(self, file):
        self.file, self.port, self.database = file, 0, None

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}/"

    def start(self, catalog):
        self.stop()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self.port, self.database = self._listener.getsockname()[1], Database(self.file)
        app = make_app(Referee(catalog, self.database), ["127.0.0.1"], warm_up=False)
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))
        self._thread.start()
        return self

    def stop(self):
        if self.database is not None:
            self._server.should_exit = True
            self._thread.join()
            self._listener.close()
            self.database.close()
            self.database = None
