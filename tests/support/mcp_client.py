"""The MCP SDK's client, for tests that are not asynchronous."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp_types import Implementation


class Caller:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def start(self, tool, **arguments):
        return self._portal.start_task_soon(self.client.call_tool, tool, arguments)

    def __call__(self, tool, **arguments):
        result = self.start(tool, **arguments).result(120)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def refused(self, tool, **arguments):
        result = self.start(tool, **arguments).result(120)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def connected(server, name="test", **options):
    client = Client(server, client_info=Implementation(name=name, version="1"), **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Caller(portal, client)
