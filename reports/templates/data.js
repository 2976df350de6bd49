// The page's charts, unpacked from the JSON that payload.py writes.

const { charts, shared } = JSON.parse(document.getElementById("charts").textContent);

const dates = new Map();
function dateOf(day) {
  if (!dates.has(day)) dates.set(day, new Date(day * 864e5).toISOString().slice(0, 10));
  return dates.get(day);
}

function array({ $array: kind, data, width }) {
  const { buffer } = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
  if (kind === "days") {
    return Array.from(new Int32Array(buffer), dateOf);
  }
  const values = Array.from(new (kind === "f8" ? Float64Array : Float32Array)(buffer));
  if (!width) return values;
  return Array.from({ length: values.length / width }, (_, row) => values.slice(row * width, (row + 1) * width));
}

function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(unpack);
  if ("$" in value) return unpack(shared[value.$]);
  if ("$array" in value) return array(value);
  if ("$rows" in value) return unpack(value.$rows).map((name) => Array(value.width).fill(name));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpack(item)]));
}
