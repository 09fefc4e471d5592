#!lua flags=no-writes
-- Returns: Redis's time, the leader's id, (description, jobs held) for each live process,
--          and Resque's own workers ('host:pid:queue,queue')
--include keys
--include clock
local processes = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', keys.leases, digits(now), '+inf')) do
  local description = redis.call('HGET', keys.processes, id)
  if description then processes[#processes + 1] = {description, redis.call('HLEN', keys.held .. id)} end
end
return {now, redis.call('GET', keys.leader), processes, redis.call('SMEMBERS', keys.resque_workers)}
