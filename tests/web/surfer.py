"""A browser without JavaScript, on Flask's test client: it reads pages, follows links and sends forms."""

from html.parser import HTMLParser

from werkzeug.datastructures import MultiDict
from werkzeug.test import Client

PASSWORD = "open sesame"
_VOID = {"input", "meta", "link", "img", "br", "option"}


class Element:
    def __init__(self, tag, attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes[name]

    @property
    def text(self):
        return " ".join(" ".join(c if isinstance(c, str) else c.text for c in self.children).split())

    def all(self, tag=None, **wanted):
        """Descendants by tag and attributes. `kind` is one of their classes."""
        kind = wanted.get("kind")
        found = []
        for child in (child for child in self.children if isinstance(child, Element)):
            fits = all(child.attributes.get(k) == v for k, v in wanted.items() if k != "kind")
            if (
                tag in (None, child.tag)
                and fits
                and kind in (None, *child.attributes.get("class", "").split())
            ):
                found.append(child)
            found += child.all(tag, **wanted)
        return found

    @property
    def rows(self):
        return [row for body in self.all("tbody") for row in body.all("tr")]

    @property
    def buttons(self):
        return [button.text for form in self.all("form") for button in form.all("button")]

    def row(self, text):
        [row] = [row for row in self.rows if text in row.text]
        return row

    def link(self, text):
        return next((link["href"] for link in self.all("a") if link.text == text), None)

    def form(self, label):
        """The address, method and fields that pressing a button would send."""
        [(form, button)] = [(f, b) for f in self.all("form") for b in f.all("button") if b.text == label]
        fields = MultiDict()
        for field in form.all("input"):
            if field.attributes.get("type") not in ("radio", "checkbox") or "checked" in field.attributes:
                fields.add(field["name"], field.attributes.get("value", ""))
        for field in form.all("textarea"):
            fields.add(field["name"], "".join(field.children).removeprefix("\n"))
        if "name" in button.attributes:
            fields.add(button["name"], button["value"])
        return form["action"], form.attributes.get("method", "get").upper(), fields


class Page(Element, HTMLParser):
    def __init__(self, response):
        Element.__init__(self, "page")
        HTMLParser.__init__(self)
        self.status, self.headers, self.html = response.status_code, response.headers, response.text
        self.address = response.request.root_path + response.request.full_path.removesuffix("?")
        self._open = [self]
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self._open[-1].children.append(element := Element(tag, attrs))
        if tag not in _VOID:
            self._open.append(element)

    def handle_endtag(self, tag):
        assert self._open.pop().tag == tag, f"</{tag}> closes something else in {self.address}"

    def handle_data(self, data):
        self._open[-1].children.append(data)

    @property
    def notice(self):
        return " ".join(element.text for element in self.all(kind="notice") + self.all(role="alert")).strip()


class Surfer:
    def __init__(self, application, auth=("admin", PASSWORD)):
        self.client, self._auth, self.page = Client(application), auth, None

    def request(self, method, address, headers=(), **options):
        return self.client.open(
            address, method=method, auth=self._auth, headers=dict(headers), buffered=True, **options
        )

    def get(self, address, **query):
        return self._go("GET", address, query_string=query or None)

    def post(self, address, **fields):
        return self._go("POST", address, data=fields)

    def press(self, label, within=None, **values):
        """Press a button of the page, or of the row that holds the text `within`."""
        address, method, fields = (self.page.row(within) if within else self.page).form(label)
        for name, value in values.items():
            fields.setlist(name, value if isinstance(value, list) else [value])
        return self._go(method, address, **{"data" if method == "POST" else "query_string": fields})

    def press_through(self, label):
        """Press a button for as long as it comes back. Return how many times."""
        times = 0
        while label in self.page.buttons:
            self.press(label)
            times += 1
        return times

    def all_rows(self, address, **query):
        """The rows of every page, and of every step of a search."""
        rows = self.get(address, **query).rows
        while following := self.page.link("Next") or self.page.link("Keep searching"):
            rows += self.get(following).rows
        return rows

    def _go(self, method, address, **options):
        headers = {"Referer": f"http://localhost{self.page.address}"} if self.page else {}
        self.page = Page(self.request(method, address, headers, follow_redirects=True, **options))
        return self.page
