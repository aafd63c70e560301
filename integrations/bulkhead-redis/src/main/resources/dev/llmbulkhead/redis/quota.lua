-- An allowance is a bucket, whose spent amount drains steadily, or a sliding window. A window keeps
-- its charges in slices, oldest first: the times of a slice's first and last charge, and their sum.

local SLICE, SLICE_SIZE, SLICES_IN_SPAN = '<ddd', 24, 256

for _, a in ipairs(allowances) do
  if a.slices then
    local at = 1
    while at <= #a.slices do
      local _, last, sum = unpack_at(SLICE, a.slices, at)
      if last + a.span > now then
        break
      end
      a.spent, at = a.spent - sum, at + SLICE_SIZE
    end
    a.slices = string.sub(a.slices, at)
  else
    a.spent = max(0, a.spent - max(0, now - a.as_of) * a.amount / a.span)
  end
  a.as_of = now
end

-- Books a charge, or a refund of the charge that was made at granted_at (0 for the latest).
local function book(a, change, granted_at)
  local slices = a.slices
  if not slices then
    a.spent = max(0, a.spent + change)
    return
  end
  for at = #slices - SLICE_SIZE + 1, 1, -SLICE_SIZE do
    local first, last, sum = unpack_at(SLICE, slices, at)
    if change > 0 then
      if now - first > a.span / SLICES_IN_SPAN then
        break
      end
      last = max(last, now)
    end
    if change > 0 or granted_at == 0 or granted_at >= first then
      change = max(change, -sum)
      a.spent = a.spent + change
      a.slices = string.sub(slices, 1, at - 1) .. pack(SLICE, first, last, sum + change)
        .. string.sub(slices, at + SLICE_SIZE)
      return
    end
  end
  if change > 0 then
    a.spent, a.slices = a.spent + change, slices .. pack(SLICE, now, now, change)
  end
end

-- Returns the time until an allowance has the wanted amount, if nothing more is booked.
local function wait_for(a, wanted)
  if a.amount == 0 then
    return NEVER
  end
  local lack = a.spent + wanted - a.capacity
  if lack <= 0 then
    return 0
  elseif not a.slices then
    return math.ceil(lack * a.span / a.amount)
  end
  for at = 1, #a.slices, SLICE_SIZE do
    local _, last, sum = unpack_at(SLICE, a.slices, at)
    lack = lack - sum
    if lack <= 0 then
      return last + a.span - now
    end
  end
  return a.span
end

