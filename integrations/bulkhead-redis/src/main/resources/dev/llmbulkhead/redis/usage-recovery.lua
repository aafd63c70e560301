
-- How accounts come back from replicas' copies, and how an operator's changes keep old ones away.
--
-- Whenever the server is found to have lost data, a new generation begins. A copy from an earlier
-- one tells what a slice had at least, so the largest copy counts, and never the sum. For a while,
-- what the new generation adds is also counted apart, to go on top of that.
--
-- An account keeps its notes as counts whose names begin with a sign that no counter's has:
--
--   ~NAME   what this generation has added to a counter, while it recovers
--   !NAME   a reset of a counter; the later it was, the longer it is kept
--   =SCOPE  a change of own limits, likewise

local RECOVERY, LIMITS_NOTED, MOST_EDITS = 15 * 60000, 32 * DAY, 1024

local generation, edits = 0, 0
local history = redis.call('HGET', REPLICAS, 'history')
if history then
  generation, edits = unpack_at('<dd', history)
end

local function save_history()
  redis.call('HSET', REPLICAS, 'history', pack('<dd', generation, edits))
end

-- Begins a generation if a replica knows of more than the server, unless that is known already.
local function check_generation(known, lost_exchanges)
  if generation == 0 or known > generation or (known == generation and lost_exchanges) then
    generation = max(server_now, known + 1)
    save_history()
  end
end

local function name_of(index)
  return sub(KEYS[index], #REPLICAS + 1)
end

-- Has all replicas renew their copies, so that a change outlives the replica that made it.
local function announce_edit(index)
  local account = account_at(index)
  if not account.announced then
    edits, account.announced = edits + 1, true
    redis.call('HSET', REPLICAS, 'edit:' .. edits % MOST_EDITS, name_of(index))
    save_history()
  end
end

-- Returns whether too many edits were missed to name them, their accounts, and fresh copies.
local function news_since(heard)
  local edited, copies = {}, {}
  local too_many = edits - heard > MOST_EDITS
  for edit = heard + 1, too_many and 0 or edits do
    local name = redis.call('HGET', REPLICAS, 'edit:' .. edit % MOST_EDITS)
    edited[#edited + 1] = pack(TEXT, #name, name)
  end
  for index, account in pairs(accounts) do
    local name = name_of(index)
    copies[#copies + 1] = pack('<I4c0I4c0', #name, name, #account.stored, account.stored)
  end
  edited = table.concat(edited)
  return pack('<ddBI4c0', generation, edits, too_many and 1 or 0, #edited, edited)
    .. table.concat(copies)
end

local function noted_until(account, name)
  local note = find(account, name)
  return max(note and note.keep or 0, server_now)
end

local function note_until(account, name, keep)
  count_to_change(account, name).keep = max(keep, noted_until(account, name) + 1)
end

-- Returns the count of what this generation has added; nil once it has recovered.
local function added_to(account, counter)
  if server_now < generation + RECOVERY then
    local added = count_to_change(account, ADDED .. counter.name)
    if added.keep ~= generation + RECOVERY then
      added.keep, added.slices = generation + RECOVERY, ''
    end
    return added
  end
end

local function note_added(account, count, counter, due, low, high)
  local added = low + high * WORD ~= 0 and added_to(account, counter)
  if added then
    add(added, counter, due, 0, low, high)
    added.keep, added.low, added.high = generation + RECOVERY, 0, 0
    added.slices = sub(added.slices, -#count.slices)
  end
end

local function note_reset(account, counter)
  note_until(account, WAS_RESET .. counter.name, server_now + counter.length + DAY)
  local added = find(account, ADDED .. counter.name)
  if added then
    added.slices = ''
  end
end

-- Returns 1 if the copy knows of a later change, which is then noted, or -1 if it has missed one.
local function compare_notes(account, copy, name)
  local ours, theirs = noted_until(account, name), noted_until(copy, name)
  if theirs > ours then
    count_to_change(account, name).keep = theirs
    return 1
  end
  return theirs < ours and -1 or 0
end

local function by_number(count, counter)
  local slices = {}
  for at = 1, count and #count.slices or 0, SLICE_SIZE do
    local due, low, high = unpack_at(SLICE, count.slices, at)
    slices[floor(due / counter.width)] = {due = due, low = low, high = high}
  end
  return slices
end

local function set_slices(count, numbered)
  local slices = {}
  for _, slice in pairs(numbered) do
    slices[#slices + 1] = slice
  end
  table.sort(slices, function(a, b) return a.due < b.due end)
  count.low, count.high = 0, 0
  for i, slice in ipairs(slices) do
    count.low, count.high = count.low + slice.low, count.high + slice.high
    slices[i] = pack(SLICE, slice.due, slice.low, slice.high)
  end
  count.slices = table.concat(slices)
end

-- Returns the count, unless the copy is from before its latest reset.
local function restore_count(account, copy, counter)
  local order = compare_notes(account, copy, WAS_RESET .. counter.name)
  if order < 0 then
    return nil
  end
  local count, known = count_to_change(account, counter.name), find(copy, counter.name)
  local added = added_to(account, counter)
  local slices, on_top = by_number(order == 0 and count or added, counter), by_number(added, counter)
  for number, slice in pairs(by_number(known, counter)) do
    local ours, more = slices[number], on_top[number]
    if more then
      slice.low, slice.high = bounded(slice.low + more.low, slice.high + more.high)
    end
    slice.due = max(slice.due, ours and ours.due or 0)
    if not ours or slice.low - ours.low + (slice.high - ours.high) * WORD > 0 then
      slices[number] = slice
    end
  end
  set_slices(count, slices)
  count.keep = max(count.keep, known and known.keep or 0)
  return count
end

local function by_scope(limits)
  local scopes, at = {}, 1
  while at <= #limits do
    local scope, text
    scope, text, at = unpack_at('<I4c0I4c0', limits, at)
    scopes[scope] = text
  end
  return scopes
end

local function restore_terms(account, copy)
  local ours, theirs = by_scope(account.limits), by_scope(copy.limits)
  for _, note in ipairs(copy) do
    if sub(note.name, 1, 1) == WAS_LIMITED then
      local scope = sub(note.name, 2)
      theirs[scope] = theirs[scope] or ''
    end
  end
  for scope, limits in pairs(theirs) do
    local order = compare_notes(account, copy, WAS_LIMITED .. scope)
    if order > 0 or (order == 0 and not ours[scope]) then
      set_limits(account, scope, limits)
    end
  end
  if account.plan == '' and copy.plan ~= '' then
    account.plan, account.changed = copy.plan, true
  end
end
