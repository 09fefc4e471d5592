#!lua flags=no-writes
-- One step through the delayed jobs, by due time.
-- ARGV: from and to (bounds in `due`), how many to read, '1' for whole payloads, and the
--       queue and job to look for ('' for any)
-- Returns: where to go on from (nil at the end), and the payloads
--include delayed
local MAX_BYTES = 1000000
local limit, queue, job = tonumber(ARGV[3]), ARGV[5], ARGV[6]
local members = redis.call('ZRANGEBYLEX', keys.due, ARGV[1], ARGV[2], 'LIMIT', 0, limit)
local found, bytes = {}, 0
for i = 1, #members do
  local member = members[i]
  if (queue == '' or queue_of(member) == queue) and (job == '' or job_of(member) == job) then
    found[#found + 1] = ARGV[4] == '1' and whole(member) or member
    bytes = bytes + #found[#found]
  end
  if i == limit or bytes > MAX_BYTES then return {'(' .. member, found} end
end
return {false, found}
