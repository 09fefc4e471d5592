# The application that test_sidekiq.py has Sidekiq run.
require "active_job"
require "json"
require "sidekiq"

ActiveJob::Base.queue_adapter = :sidekiq

def report(**run)
  Sidekiq.redis { |redis| redis.rpush("runs", JSON.generate(run)) }
end

module Billing
  class Invoice
    include Sidekiq::Worker

    def perform(*args)
      report(id: jid, args: args)
    end
  end
end

class Stubborn
  include Sidekiq::Worker

  def perform
    raise "not today"
  end
end

class OneTry < Stubborn
  sidekiq_options retry: false
end

class DigestJob < ActiveJob::Base
  def perform(*args, language: "en")
    report(id: job_id, queue: queue_name, args: args, language: language)
  end
end
