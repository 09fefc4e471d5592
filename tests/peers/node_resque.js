// Drives node-resque for test_node_resque.py.
//   node node_resque.js work QUEUE       runs jobs, and prints a line for each
//   node node_resque.js call CALLS       makes each [method, ...arguments] on a Queue, and prints the results
const { Queue, Worker } = require("node-resque");

const { hostname, port } = new URL(process.env.DUETIME_URL);
const connection = { host: hostname, port: Number(port), database: 0, namespace: "resque" };
const print = (value) => console.log(JSON.stringify(value));

async function work(queue) {
  const jobs = { "Mail::Send": { perform: async (...args) => print(args) } };
  const worker = new Worker({ connection, queues: [queue], timeout: 50 }, jobs);
  worker.on("failure", (_queue, _job, error) => print({ failure: String(error) }));
  await worker.connect();
  await worker.start();
}

async function call(calls) {
  const queue = new Queue({ connection });
  await queue.connect();
  const results = [];
  for (const [method, ...args] of JSON.parse(calls)) results.push(await queue[method](...args));
  await queue.end();
  print(results);
}

({ work, call })[process.argv[2]](process.argv[3]);
