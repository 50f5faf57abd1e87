package code

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/arena/filetree"
)

const (
	rewardDir  = logsDir + "/verifier"
	rewardText = rewardDir + "/reward.txt"
	rewardJSON = rewardDir + "/reward.json"
	// rewriteWait is how long a reward must stay away once it is removed. To win the
	// race with the tests' own write, a process has to write far more often.
	rewriteWait = 200 * time.Millisecond
)

// reward grades as Harbor does, but mindful that the code under test can write there too.
func (r *testRun) reward(ctx context.Context) error {
	_, result, err := r.exec(ctx, r.Tests.Command)
	if err != nil {
		return err
	}
	reward, found, err := r.readReward(ctx)
	if err != nil {
		return err
	}
	results, ended, err := r.pytestResults(ctx)
	if err != nil {
		return err
	}
	claimed := found && reward >= 1
	r.grade.oddities.addPytest(results, claimed)
	if claimed && result.ExitCode != 0 { // as under set -e, before they wrote their own reward
		r.grade.oddities[fmt.Sprint("the tests exited with ", result.ExitCode)]++
	}
	fault := "the tests left no reward that can be read"
	if found && reward > 0 {
		const killed = 128 + 1 // and above, as a shell reports a signal
		if !ended || result.ExitCode < 0 || result.ExitCode >= killed {
			r.doubted = true
			return nil
		}
		rewritten, err := r.rewritten(ctx)
		if err != nil {
			return err
		} else if rewritten {
			found, fault = false, "a process that outlived the tests was writing the reward"
		}
	}
	if found {
		r.grade.Reward, fault = &reward, fmt.Sprintf("the tests gave a reward of %g", reward)
	}
	if !found || reward < 1 {
		r.grade.Faults = append(r.grade.Faults, fault)
	}
	return nil
}

// readReward takes the lower of the two files, so that a planted one gains nothing.
func (r *testRun) readReward(ctx context.Context) (reward float64, found bool, err error) {
	reward = math.Inf(1)
	for _, file := range []string{rewardText, rewardJSON} {
		stamp, err := r.workspace.Stamp(ctx, file)
		if err != nil {
			return 0, false, err
		} else if !stamp.Exists {
			continue
		}
		data, err := r.read(ctx, file)
		value, ok := parseReward(data)
		if err != nil || !ok || !stamp.Regular {
			return 0, false, err
		}
		reward, found = min(reward, value), true
	}
	return reward, found, nil
}

// parseReward reads a number, or named numbers: the one named reward, or else the lowest.
func parseReward(data []byte) (float64, bool) {
	if n, err := strconv.ParseFloat(strings.TrimSpace(string(data)), 64); err == nil {
		return n, !math.IsNaN(n) && !math.IsInf(n, 0)
	}
	var named map[string]any
	if json.Unmarshal(data, &named) != nil {
		return 0, false
	}
	values := slices.Collect(maps.Values(named))
	if reward, has := named["reward"]; has {
		values = []any{reward}
	}
	lowest := math.Inf(1)
	for _, value := range values {
		if n, ok := value.(float64); ok {
			lowest = min(lowest, n)
		}
	}
	return lowest, !math.IsInf(lowest, 0)
}

func (r *testRun) rewritten(ctx context.Context) (bool, error) {
	for _, file := range []string{rewardText, rewardJSON} {
		if err := r.workspace.Write(ctx, "/", filetree.Tree{file: {Removed: true}}); err != nil {
			return false, err
		}
	}
	time.Sleep(rewriteWait)
	for _, file := range []string{rewardText, rewardJSON} {
		if stamp, err := r.workspace.Stamp(ctx, file); err != nil || stamp.Exists {
			return true, err
		}
	}
	return false, nil
}
