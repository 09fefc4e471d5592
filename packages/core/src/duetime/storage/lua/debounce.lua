#!lua
-- Moves every match but retries to a new time; if there is none, stores the job.
-- ARGV: cursors (JSON), queue or '', when, body ('' once a match was moved), hooked name, the sweep's token
-- Returns: the cursors that remain (JSON), and the id of a job that was moved
--include matches
--include changes
--include sweep
local when, body, hooked = ARGV[3], ARGV[4], ARGV[5]
if hooked ~= '' then redis.call('SADD', keys.hooked, hooked) end

local members, unfinished = next_matches(cjson.decode(ARGV[1]), ARGV[2])
local fresh = {}
for _, member in ipairs(not_yet_swept(members, ARGV[6], next(unfinished) == nil)) do
  if not is_retry(member) then fresh[#fresh + 1] = member end
end
if change('reschedule', fresh, when) > 0 then
  return {cjson.encode(unfinished), permanent_id_of(fresh[1]) or ref_of(fresh[1])}
end
if body ~= '' and next(unfinished) == nil then delay({head_for(when) .. body}) end
return {cjson.encode(unfinished), ''}
