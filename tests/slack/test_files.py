import socket

import pytest
from aiohttp import web
from yarl import URL

from bot.sandbox.faults import Fault
from bot.sandbox.serving import serve
from bot.slack import files, payloads

CANVAS = "application/vnd.slack-docs"


async def fetched(api, file, max_bytes=1000):
    async with files.download(api, payloads.attachment(file), max_bytes) as download:
        content = b"".join([chunk async for chunk in download.chunks])
    assert download.size == len(content)
    return content


def redirect(slack, to, **fields):
    slack.faults.plan("download", Fault(302, headers={"Location": str(to)}, **fields))


async def test_a_redirect_to_another_slack_host_is_followed_with_the_token(api, slack, team, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest, **named: resolve("127.0.0.1", *rest, **named))
    monkeypatch.setenv("no_proxy", "*")
    api.client.base_url = str(URL(api.client.base_url).with_host("slack.localhost"))
    file = team.member.attach("a.pdf", b"bill")
    url = URL(file["url_private_download"])
    redirect(slack, url.with_host("files-origin.slack.localhost"))
    assert await fetched(api, file | {"url_private_download": str(url.with_host("files.slack.localhost"))}) == b"bill"


async def test_the_token_goes_to_no_other_host_and_does_not_come_back_from_one(api, slack, team):
    file, tokens = team.member.attach("a.pdf", b"bill"), []

    async def elsewhere(request):
        tokens.append(request.headers.get("Authorization"))
        if request.match_info["then"] == "back":
            raise web.HTTPFound(file["url_private_download"])
        return web.Response(body=b"bill")

    async with serve([web.get("/{then}", elsewhere)]) as url:
        redirect(slack, f"{url}/stay")
        assert await fetched(api, file) == b"bill"
        redirect(slack, f"{url}/back")
        with pytest.raises(files.NotTheFile):
            await fetched(api, file)
    assert tokens == [None, None]


async def test_redirects_without_end_are_given_up(api, slack, team):
    file = team.member.attach("a.pdf", b"bill")
    redirect(slack, file["url_private_download"], times=100)
    with pytest.raises(files.NotTheFile):
        await fetched(api, file)


@pytest.mark.parametrize("media_type", [CANVAS, "text/html"])
async def test_html_of_another_length_than_stated_is_the_file(api, team, media_type):
    file = team.member.attach("plan", b"<h1>Plan</h1>", "text/html")
    assert await fetched(api, file | {"mimetype": media_type, "size": 5}) == b"<h1>Plan</h1>"


@pytest.mark.parametrize("media_type", [CANVAS, "text/html", "image/png"])
async def test_the_login_page_is_never_the_file(api, slack, team, media_type):
    slack.scopes.remove("files:read")
    with pytest.raises(files.NotTheFile):
        await fetched(api, team.member.attach("plan", b"<h1>Plan</h1>", media_type))


async def test_the_size_limit_holds_for_the_real_length(api, team):
    with pytest.raises(files.TooLarge):
        await fetched(api, team.member.attach("a.jpg", b"x" * 1001) | {"size": 1})
