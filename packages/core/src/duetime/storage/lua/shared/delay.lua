-- Adding delayed jobs. The members of `due` are the payloads themselves, all scored 0, so they
-- sort as text: by due time, then by stamp. The index maps a match to the place of one such job,
-- and further jobs with the same match are in its `alike` hash.
--include keys
--include clock
--include head
local WAKE_WITHIN_MS = 5000 -- the daemon's own poll finds anything later

-- The start of a new job's payload. `when` is '' for one that goes straight to its queue.
local function head_for(when) return dated(digits(when == '' and now or moment_of(when)), '') end

local function delay(payloads)
  local members, earliest = {}, '9999999999999'
  for i = 1, #payloads do
    local payload = payloads[i]
    local at, stamp, alike = at_of(payload), stamp_of(payload), match_of(payload)
    if redis.call('HSETNX', keys.due_index, alike, at .. stamp) == 0 then
      redis.call('HSET', keys.due_alike .. alike, stamp, at)
    end
    members[2 * i - 1] = '0'
    members[2 * i] = #payload < PART_BYTES and payload or first_part(payload, keys.due_rest, ref_of(payload))
    if at ~= earliest and at < earliest then earliest = at end
  end
  redis.call('ZADD', keys.due, unpack(members))
  if earliest - now < WAKE_WITHIN_MS and redis.call('ZLEXCOUNT', keys.due, '-', '(' .. dated(earliest, '')) == 0 then
    wake('daemons', 'delayed')
  end
end
