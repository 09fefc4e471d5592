"""A small shop's background work. Run it with: duetime dev --app shop --schedule schedule.yml"""

import asyncio
import random
from datetime import datetime

from duetime import Again, Backoff, Duetime, Fail, current_job

app = Duetime()


@app.job
def simulate_visitor() -> None:
    """Stands in for the web application, which would make these calls."""
    user_id = random.randint(1000, 9999)
    send_welcome.enqueue_in("3s", user_id=user_id)
    send_followup.enqueue_in(f"{random.randint(1, 72)}h", user_id=user_id)
    send_digest.debounce_in("20s", team="sales")  # one digest, once things go quiet
    if random.random() < 0.3:
        send_followup.cancel(user_id=user_id)  # they ordered, so need no reminder
        charge_card.enqueue(user_id=user_id, cents=random.randint(500, 9000))


@app.job(queue="mail")
def send_welcome(user_id: int) -> None:
    print(f"Welcome, customer {user_id}")


@app.job(queue="mail", expires_after="1d")
def send_followup(user_id: int) -> None:
    print(f"Customer {user_id}, your basket is waiting")


@app.job(queue="mail")
def send_digest(team: str) -> None:
    print(f"Digest sent to {team}")


@app.job(queue="billing", retry=Backoff(attempts=3, min_delay="10s"), timeout="30s")
def charge_card(user_id: int, cents: int) -> None:
    if cents > 8000:
        raise Fail("the card was declined")
    if random.random() < 0.3:
        raise ConnectionError("the payment provider did not answer")
    print(f"Charged customer {user_id} {cents / 100:.2f} on attempt {current_job().retries + 1}")


@app.job
async def poll_feed(supplier: str, page: int = 1) -> Again:
    await asyncio.sleep(0.1)
    print(f"Read page {page} of the {supplier} feed")
    return Again(after="15s", kwargs={"supplier": supplier, "page": page + 1})


@app.job(queue="reports")
def sales_report(region: str, scheduled_time: datetime | None = None) -> None:
    print(f"Sales report for {region}, as of {scheduled_time}")


@app.job(every="30s", description="Releases stock held by abandoned baskets")
def release_stock() -> None:
    print("Stock released")


@app.on_worker_start
def start_polling() -> None:
    poll_feed.using(id="feed:tools", replace=False).enqueue_in("2s", supplier="tools")
