"""Standing in for Ruby's resque-scheduler, and importing what it stored."""
