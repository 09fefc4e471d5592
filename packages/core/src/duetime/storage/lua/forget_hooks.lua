#!lua flags=allow-oom
-- Unpublishes a job's queueing hooks, and queues a batch of the jobs that wait for them.
-- ARGV: the job's name
-- Returns: how many it took off the hook queue, and how many of those were jobs
--include queues
local job, list = ARGV[1], list_key('hooks:' .. ARGV[1])
redis.call('SREM', keys.hooked, job)
local waiting, payloads = redis.call('LRANGE', list, 0, 99), {}
for _, payload in ipairs(waiting) do
  if is_ours(payload) then payloads[#payloads + 1] = payload end -- else a reminder of hooks that follow
end
if #payloads > 0 then dispatch(payloads) end
redis.call('LTRIM', list, #waiting, -1)
if #waiting == 0 then redis.call('SREM', lists_key('hooks'), job) end
return {#waiting, #payloads}
