// BullMQ: 500 jobs at once, no finished jobs kept, and a short event stream. Its runs also get `hz 500`.
// `node bullmq.js client|worker`, with the verbs of the Python adapters.
const fs = require("node:fs");
const readline = require("node:readline");
const { Queue, Worker } = require("bullmq");
const Redis = require("ioredis");

const BULK = 1000;
const connection = new Redis(process.env.BENCH_URL, { maxRetriesPerRequest: null });

function work() {
  // Node cannot map the ledger, so it keeps a copy and writes that out now and then.
  const file = fs.openSync(process.env.BENCH_LEDGER, "r+");
  const slots = new Float64Array(fs.fstatSync(file).size / 8);
  setInterval(() => fs.writeSync(file, slots, 0, slots.byteLength, 0), 50);
  const noop = async (job) => {
    slots[job.data.user_id * 3 + 1] = (performance.timeOrigin + performance.now()) / 1000;
    slots[job.data.user_id * 3] += 1;
  };
  new Worker("bench", noop, { connection, concurrency: 500 });
}

async function serve() {
  const queue = new Queue("bench", { connection, skipMetasUpdate: true });
  const options = (due) => {
    const timestamp = Date.now();
    return { timestamp, delay: due - timestamp, removeOnComplete: true };
  };
  const verbs = {
    async store(users, due) {
      for (const user_id of users) await queue.add("noop", { user_id }, options(due));
    },
    async store_many(users, due) {
      for (let first = 0; first < users.length; first += BULK) {
        const opts = options(due);
        const some = users.slice(first, first + BULK);
        await queue.addBulk(some.map((user_id) => ({ name: "noop", data: { user_id }, opts })));
      }
    },
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [verb, first, jobs, due] = JSON.parse(line);
    if (verb === "delayed") {
      console.log(await queue.getDelayedCount());
      continue;
    }
    // What the option `streams.events.maxLen` stores. It is set here because each run starts on an empty Redis.
    await connection.hset(queue.keys.meta, "opts.maxLenEvents", 100);
    const users = Array.from({ length: jobs }, (_, index) => first + index);
    const started = performance.now();
    await verbs[verb](users, due);
    console.log((performance.now() - started) / 1000);
  }
  process.exit();
}

process.argv[2] === "worker" ? work() : serve();
