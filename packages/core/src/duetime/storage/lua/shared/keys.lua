-- Every key and channel. A script's one declared key is the namespace's prefix,
-- which on Cluster carries the hash tag that keeps all of these in one slot.
local prefix = KEYS[1]
local keys = {
  format = prefix .. 'format',
  born = prefix .. 'born',
  counts = prefix .. 'counts',

  due = prefix .. 'due',
  due_index = prefix .. 'due:index',
  due_alike = prefix .. 'due:alike:', -- + match
  due_rest = prefix .. 'due:rest',
  swept = prefix .. 'swept:', -- + token

  ids = prefix .. 'ids',
  ids_running = prefix .. 'ids:running',
  ids_parked = prefix .. 'ids:parked',

  paused = prefix .. 'paused',
  jobs = prefix .. 'jobs',
  hooked = prefix .. 'hooked',
  held = prefix .. 'held:', -- + process id

  failures = prefix .. 'failures',

  entries = prefix .. 'entries',
  entry = prefix .. 'entry:', -- + name
  history = prefix .. 'history:', -- + name
  also_active = prefix .. 'also_active:', -- + name

  leases = prefix .. 'leases',
  processes = prefix .. 'processes',
  leader = prefix .. 'leader',
  resque_workers = prefix .. 'workers',
}

-- A list is named by its kind and a name: 'queue:mail', 'hooks:send_mail', 'alone:mail'.
local function list_key(list) return prefix .. list end

-- The set that names the lists of one kind.
local function lists_key(kind) return prefix .. (kind == 'queue' and 'queues' or kind) end

-- An ACL user may lack channels; whoever listens also polls.
local function wake(channel, message) redis.pcall('PUBLISH', prefix .. 'wake:' .. channel, message) end
