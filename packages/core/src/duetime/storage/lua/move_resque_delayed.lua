#!lua flags=allow-oom
-- Moves a page of Ruby's delayed jobs: all of it or, if any was cancelled or moved since it was read, none.
-- ARGV: for each second, its member, the jobs skipped, a count, and that many (JSON, `Move` of resque_delayed.py)
-- Returns: 1 if it moved them
--include delayed
--include queues
--include resque
local seconds, at = {}, 1
while at <= #ARGV do
  local member, skip, count = ARGV[at], ARGV[at + 1], tonumber(ARGV[at + 2])
  local stored = count > 0 and redis.call('LRANGE', resque.delayed .. member, skip, skip + count - 1) or {}
  local jobs = {}
  for i = 1, count do
    jobs[i] = {unpack(ARGV, at + 4 * i - 1, at + 4 * i + 2)}
    if stored[i] ~= jobs[i][1] then return 0 end
  end
  seconds[#seconds + 1], at = {member, jobs}, at + 3 + 4 * count
end

local delayed, lists = {}, {queue = {}, hooks = {}}
for _, second in ipairs(seconds) do
  for _, job in ipairs(second[2]) do
    local text, to, name, payload = unpack(job)
    if to == 'delayed' then
      delayed[#delayed + 1] = payload
    elseif to == 'failed' then
      fail(name, text, {queue = 'default', reason = payload})
    elseif to ~= 'nowhere' then
      lists[to][name] = lists[to][name] or {}
      table.insert(lists[to][name], payload)
    end
  end
end
if #delayed > 0 then delay(delayed) end
for kind, named in pairs(lists) do
  for name, payloads in pairs(named) do deliver(kind, name, payloads) end
end

for _, second in ipairs(seconds) do
  local list = resque.delayed .. second[1]
  for _, job in ipairs(second[2]) do
    if job[2] ~= 'nowhere' then
      redis.call('LREM', list, 1, job[1])
      redis.pcall('SREM', resque.timestamps .. job[1], 'delayed:' .. second[1])
    end
  end
  if redis.call('TYPE', list).ok ~= 'list' then redis.call('ZREM', resque.seconds, second[1]) end
end
return 1
