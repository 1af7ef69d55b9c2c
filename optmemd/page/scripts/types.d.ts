// What the Python side sends. commands/page/screens.py makes these.

interface Line {
  kind: "note" | "damaged" | "summary" | "stand-in" | "missing";
  first: number;
  last: number;
  date: string | null;
  text: string;
  project?: string;
  author?: string;
  months?: string[];
  replaced_by?: number[];
  retracted?: boolean;
  until?: string;
  expired?: boolean;
  redacted?: boolean;
  moved?: boolean;
  pinned?: boolean;
  withdrawn?: boolean;
  gone?: string[];
  renamed?: Record<string, string>;
  branch?: string;
}

interface Frame {
  name: string;
  memories: { name: string; notes: number; private: boolean; folder: string | null }[];
  readonly: boolean;
  problems: string[];
  most_bytes: number;
  erased: number[];
  days: [string, number][]; // how many notes each has
  counts: Record<string, number>;
}

interface Given {
  reader: string;
  lines: Line[];
  notices: string[];
  text: string;
  bytes: number;
  parts: number;
}

interface Conflict {
  memory: string;
  block: string;
  originals: Line[];
  versions: { number: number; text: string; machine: string; shown: boolean; which?: string }[];
  stamp: string;
}

interface Stamped {
  line: Line;
  stamp: string;
}

interface HookCall {
  time: string;
  kind: string;
  project: string | null;
  with_meaning: boolean;
  notes: { line: Line; words: string[] }[];
}

interface Counts {
  sessions: number;
  sessions_without_notes: number;
  notes_saved: number;
  upkeep_calls: number;
  tokens: Record<string, number>;
}

interface Finding {
  area: string;
  level: string;
  message: string;
  fix: string | null;
}

interface Waiting {
  action: string;
  id: string | null;
  text: string | null;
  fields: Fields;
  replaces: string | null;
}

interface Screens {
  overview: {
    projects: { name: string; notes: number; private: boolean; last_used: string | null }[];
    conflicts: Record<string, number>; // by memory
    unshared: Record<string, number>;
    week: Screens["stats"] | null;
  };
  health: { findings: Finding[] };
  doubts: { pairs: number; drifted: number };
  sharing: { remote: string; changes: Waiting[]; notices: string[]; stamp: string };
  trial: {
    notes: { line: Line; words: string[]; details: Fields }[];
    more: string[];
    with_meaning: boolean;
    is_off: boolean;
  };
  frame: Frame;
  pulse: { pulse: string };
  wake: { wakes: Given[] };
  notes: { total: number; lines: Line[]; stamps: string[]; authors: string[] };
  note: {
    line: Line;
    neighbours: Line[];
    above: Line[];
    history: Line[];
    latest: number[];
    origin: string;
    details: Fields;
    moved_to: { memory: string; id: number }[];
    stamp: string;
  };
  block: {
    line: Line;
    span: string[];
    parts: Line[];
    above: Line[];
    can_be_written: boolean;
    has_conflict: boolean;
    stamp: string;
  };
  summaries: { top: Line[]; missing: number; due: Line[] };
  pins: { lines: Line[] };
  corrections: { total: number; chains: Line[][] };
  conflicts: { total: number; conflicts: Conflict[] };
  recalled: { calls: HookCall[]; switched_off: string[] };
  stats: {
    project: string | null;
    all: boolean;
    estimate: string;
    counted_since: string | null;
    total: Counts;
    weeks: (Counts & { week: string })[];
    projects: { project: string | null; total: Counts }[];
    most_recalled: { line: Line; times: number }[];
    never_recalled: Line[];
    never_recalled_count: number;
  };
  erasure: { versions: number; copies: string[]; teams: string[] };
  team: {
    project: string | null;
    joined: boolean;
    remote: string | null;
    notes: number;
    authors: Record<string, number>;
    waiting: Waiting[];
    conflicts: string[];
    skipped: Record<string, string>;
    problems: string[];
    lines: Line[];
  };
  search: {
    groups: { memory: string; lines: Line[]; summaries: Line[]; remarks: string[] }[];
    words: string[]; // to mark
    most: number; // lines in a group
  };
  review: { total: number; ids: number[] }; // each earlier note, then its later one
  stamped: { notes: Stamped[] };
}

/** Where the person is. It is the URL's fragment. */
interface Place {
  memory: string;
  view: string;
  [detail: string]: string;
}

interface Action {
  name: string;
  ids: string[];
  stamps: string[];
  text?: string;
  details?: Fields;
  choice?: string;
  allow_secret?: boolean;
  is_warned?: boolean;
}

interface Done {
  message: string;
  ids?: number[];
  undo?: [memory: string, action: Action];
}

/** A note's text and details, by name. */
type Fields = Record<string, string>;

interface Draft {
  key: string;
  memory: string;
  title: string;
  most_bytes: number;
  action: Action;
  original: Fields;
  typed: Fields;
  /** The notes that it may quote, their words, and the notes that were erased before it began. */
  quoted: { ranges: number[][]; text: string; erased: number[] };
}

interface SavedMemory {
  screens: Pick<Screens, "frame" | "wake" | "summaries" | "pins" | "conflicts">;
  chains: number[][];
  texts: string[];
  dates: [string, number][];
  marked: Record<number, Line>;
  summaries: Record<number, (string | null)[]>;
  stand_ins: Line[];
  origins: [number, string][];
}

interface Snapshot {
  made: string;
  memories: Record<string, SavedMemory>;
}

type Child = Node | string | false | null | undefined;
