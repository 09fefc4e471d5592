#!lua
-- Queues a job for a caller without its code, so through the hook queue if it has hooks.
-- ARGV: body
--include store
dispatch({payload_for('', ARGV[1])})
