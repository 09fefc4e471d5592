# Sidekiq: a short poll, a few threads and no log of each job.
# `ruby sidekiq.rb` is the client, with the verbs of the Python adapters; `sidekiq --require` makes it a worker.
require "json"
require "sidekiq"
require "sidekiq/api"

BULK = 1000
Redis.silence_deprecations = true if Redis.respond_to?(:silence_deprecations=)
Sidekiq.configure_client { |config| config.redis = {url: ENV.fetch("BENCH_URL")} }

Sidekiq.configure_server do |config|
  config.redis = {url: ENV.fetch("BENCH_URL")}
  config.logger.level = Logger::ERROR
  (config.respond_to?(:options) ? config.options : config)[:poll_interval_average] = 0.01
  # It would wait up to 5 s before its first poll.
  require "sidekiq/scheduled"
  Sidekiq::Scheduled::Poller.prepend(Module.new { def initial_wait = nil })

  # Ruby cannot map the ledger, so it keeps a copy and writes that out now and then.
  ledger = File.open(ENV.fetch("BENCH_LEDGER"), "r+b")
  SLOTS = Array.new(ledger.size / 8, 0.0)
  Thread.new { loop { sleep(0.05) && ledger.pwrite(SLOTS.pack("d*"), 0) } }
end

class Noop
  include Sidekiq::Worker

  def perform(arguments)
    slot = arguments["user_id"] * 3
    SLOTS[slot + 1] = Time.now.to_f
    SLOTS[slot] += 1
  end
end

def store(users, due)
  users.each { |user_id| Noop.perform_at(due, {"user_id" => user_id}) }
end

def store_many(users, due)
  users.each_slice(BULK) do |some|
    Sidekiq::Client.push_bulk("class" => Noop, "at" => due, "args" => some.map { |id| [{"user_id" => id}] })
  end
end

unless Sidekiq.server?
  $stdout.sync = true
  $stdin.each_line do |line|
    verb, first, jobs, due_ms = JSON.parse(line)
    next puts(Sidekiq::ScheduledSet.new.size) if verb == "delayed"

    started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    send(verb, first...(first + jobs), due_ms / 1000.0)
    puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - started
  end
end
