// Package filetree holds files in memory: a task's, or what an agent changed.
package filetree

// A Tree holds files by their clean, slash-separated paths.
type Tree map[string]File

// A File is a regular file, unless one of Link, Dir and Removed is set. The
// folders above a file need no entry.
type File struct {
	Data []byte `json:"data,omitempty"`
	// Mode is the permission bits. Zero stands for 0644, or 0755 for a folder.
	Mode uint32 `json:"mode,omitempty"`
	// Link is the target of a symbolic link.
	Link string `json:"link,omitempty"`
	Dir  bool   `json:"dir,omitempty"`
	// Removed marks, among changes, a path that is gone with all below it.
	Removed bool `json:"removed,omitempty"`
}
