"""A small project with an afternoon's history, as an agent and its owner would leave it."""

from jujucore import hooks
from tests.lived_in import TOKEN, sh

PROMPT = "Add discount codes to the cart, and cover them with tests"
CART = '''"""A customer's cart."""

from dataclasses import dataclass, field
from decimal import Decimal

from shop.prices import price_of


@dataclass
class Cart:
    items: dict[str, int] = field(default_factory=dict)

    def add(self, sku: str, count: int = 1) -> None:
        if count < 1:
            raise ValueError("Add at least one.")
        self.items[sku] = self.items.get(sku, 0) + count

    def remove(self, sku: str) -> None:
        del self.items[sku]

    def total(self) -> Decimal:
        """The price of all items, with tax."""
        net = sum(price_of(sku) * count for sku, count in self.items.items())
        return round(net * Decimal("1.19"), 2)
'''
DISCOUNTED = (
    CART.replace("from shop.p", "from shop.discounts import rate_for\nfrom shop.p")
    .replace("total(self)", "total(self, code: str | None = None)")
    .replace("items, with tax", "items, less the discount, with tax")
    .replace(
        "        return round(net *",
        "        # The discount comes off before tax, as the invoice shows it.\n"
        "        return round(net * (1 - rate_for(code)) *",
    )
)
FILES = {
    ".gitignore": ".env\n*.db\n.coverage\n",
    "README.md": "# Shop\n\nA small shop.\n",
    "shop/cart.py": CART,
    "shop/prices.py": 'PRICES = {"tea": 4}\n\n\ndef price_of(sku):\n    return PRICES[sku]\n',
    "db/schema.sql": "-- never drop\nCREATE TABLE orders (id INTEGER, total NUMERIC);\n",
    "web/cart.js": "export const label = (total) => `Total: ${total}`;\n",
}
DISCOUNTS = """from decimal import Decimal

RATES = {"WELCOME": Decimal("0.10"), "STAFF": Decimal("0.25")}


def rate_for(code: str | None) -> Decimal:
    return RATES.get((code or "").upper(), Decimal(0))
"""
TESTS = """from shop.cart import Cart


def test_a_code_takes_ten_percent_off():
    cart = Cart({"tea": 5})
    assert str(cart.total("welcome")) == "21.42"
"""


class Agent:
    """A coding agent with its own tools, as its hooks report it."""

    def __init__(self, project, ws, client="claude-code"):
        self._project, self._ws, self._client = project, ws, client

    def prompt(self, text):
        self._fire("UserPromptSubmit", prompt=text)

    def write(self, path, content):
        with_path = {"file_path": str(self._project.root / path)}
        self._use("Write", with_path, lambda: self._project.write({path: content}))

    def run(self, command, really=None):
        self._use("Bash", {"command": command}, lambda: sh(self._project, really or command))

    @property
    def turn_id(self):
        return next(point.turn_id for point in self._ws.timeline.points() if point.turn_id)

    def _use(self, tool, arguments, work):
        self._fire("PreToolUse", tool_name=tool, tool_input=arguments)
        work()
        self._fire("PostToolUse", tool_name=tool, tool_input=arguments)

    def _fire(self, name, **fields):
        fields |= {"session_id": self._client, "cwd": str(self._project.root)}
        hooks.handle(self._ws, hooks.parse(self._client, {"hook_event_name": name, **fields}, {}))


def build(project, ws):
    """It returns the id of the turn that adds the discounts. The owner saves after that."""
    ws.timeline.mark()
    project.git_init(FILES)
    project.write({".env": "DEBUG=0\n", "shop.db": b"\0rows"})
    ws.timeline.mark("before-discounts")
    codex = Agent(project, ws, "codex")
    codex.prompt("Show the currency in the cart's total")
    codex.write("web/cart.js", FILES["web/cart.js"].replace("${total}", "${total} €"))
    project.clock.advance(minutes=7)
    agent = Agent(project, ws)
    agent.prompt(PROMPT)
    agent.write("shop/discounts.py", DISCOUNTS)
    agent.write("shop/cart.py", DISCOUNTED)
    agent.write("tests/test_cart.py", TESTS)
    agent.run("make migrate", f"echo PAYMENT_KEY={TOKEN} >>.env; echo x >>shop.db")
    agent.run("pytest -q", "echo 97 >.coverage")
    agent.run('git add -A && git commit -qm "Add discount codes"')
    turn_id = agent.turn_id
    project.clock.advance(minutes=4)
    project.write({"README.md": FILES["README.md"] + "\nTry the code `WELCOME`.\n"})
    ws.timeline.mark()
    return turn_id
