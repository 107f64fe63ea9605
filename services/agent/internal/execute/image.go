package execute

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/container"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

const (
	// fetchPatience bounds one fetch.
	fetchPatience = 2 * time.Hour
	// fetchGrowth is how many times its size an image may take while it is unpacked.
	fetchGrowth = 3
)

// findImage turns the name in a plan into the path of an image that its runtime can start.
func (j *Job) findImage(ctx context.Context, plan *container.Plan, limit events.Megabytes) error {
	version, changes := plan.Image, true
	var reference events.ImageReference
	switch events.KindOfImage(plan.Image) {
	case events.PathImage:
		var err error
		plan.Image, changes = within(j.command.Dir, plan.Image), false
		if version, err = j.versionOfFile(plan); version == "" || err != nil {
			return err
		}
	case events.RegistryImage:
		reference, _ = events.ParseImageReference(plan.Image)
		version, changes = reference.String(), !reference.Pinned()
	default:
	}
	cache, cluster := &j.runner.containers.images, j.task.Job.Cluster
	defer cache.trim(limit)
	key := string(events.DigestOf(fmt.Appendln(nil, plan.Runtime.Kind, j.task.Owner, j.account.Name, uidOf(j.account), version)))[:32]
	image, done, err := cache.take(ctx, key)
	if err != nil {
		return err
	}
	defer done()
	// A cluster's id is given at submission, so no job gets an image that was outdated by then.
	if pull := j.task.Spec.ContainerPull; image == nil || changes && pull != events.PullMissing && (image.checked < cluster || pull == events.PullAlways) {
		// It is asked for first, so that a tag that moves during the fetch is fetched again.
		digest := j.askDigest(ctx, plan, reference)
		if image == nil || digest == "" && (pull == events.PullAlways || reference.Registry == "") || digest != "" && digest != image.digest {
			if image, err = j.fetchImage(ctx, *plan, key, limit); err != nil {
				return err
			}
			image.digest = digest
		}
		image.checked = max(image.checked, cluster)
	}
	plan.Image, plan.Config = container.Fetched(image.data())
	return cache.use(image, j.scratch)
}

// askDigest returns what a registry says of a tag, or "".
func (j *Job) askDigest(ctx context.Context, plan *container.Plan, reference events.ImageReference) string {
	if reference.Registry == "" || reference.Pinned() {
		return ""
	}
	var login string
	j.run.Wait.On(plan.Home)
	_ = j.account.Do(func() error { login = plan.Login(reference.Registry); return nil }) // It then has none.
	j.run.Wait.On("")
	return container.AskDigest(ctx, j.account, reference, login)
}

func uidOf(who *account.Account) int {
	if who.Credential == nil {
		return os.Geteuid()
	}
	return int(who.Credential.Uid)
}

// versionOfFile tells an image at a path from any other, or returns "" if the runtime starts it as it is.
func (j *Job) versionOfFile(plan *container.Plan) (version string, _ error) {
	j.run.Wait.On(plan.Image)
	defer j.run.Wait.On("")
	err := j.account.Do(func() error {
		file, err := account.Open(plan.Image, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		switch _, travelled := manifest.Image(&j.run.Task.Spec); {
		case err != nil || info.IsDir():
		case !info.Mode().IsRegular():
			err = errors.New("it is neither a file nor a directory")
		case plan.Runtime.Kind == container.Apptainer:
		case travelled && j.sandbox != nil:
			j.run.Wait.On("")
			var digest events.Digest
			digest, _, err = manifest.Sum(file)
			version = string(digest)
		default:
			stat := info.Sys().(*syscall.Stat_t)
			version = fmt.Sprint(plan.Image, stat.Ino, stat.Size, stat.Mtim, stat.Ctim)
		}
		return err
	})
	return version, err
}

// fetchImage returns a new image, which is not yet in the cache.
func (j *Job) fetchImage(ctx context.Context, plan container.Plan, key string, limit events.Megabytes) (_ *cachedImage, err error) {
	plan.Shared = []string{j.runner.scratch}
	image, err := j.runner.containers.images.begin(key)
	defer func() {
		if err != nil {
			_ = removeTree(image.dir) // or else the next agent does
		}
	}()
	if err == nil {
		err = errors.Join(plan.Write(image.data()), j.account.Give(image.data()))
	}
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("it is larger than this host's CONTAINER_CACHE_MB, which is %d", limit)
	ctx, stop := context.WithTimeoutCause(ctx, fetchPatience, fmt.Errorf("it has not arrived in %s", fetchPatience))
	defer stop()
	err = j.runner.runPlan(ctx, container.Fetch, image.data(), supervisor.Command{Env: plan.Runtime.Env}, j.account, j.run.Hidden, func() error {
		if diskUsage(image.dir) > fetchGrowth*events.Kilobytes(limit)<<10 {
			return tooLarge
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, path := range container.Leftovers(image.data()) {
		_ = removeTree(path) // What stays is counted.
	}
	if image.size = max(diskUsage(image.dir), 1); image.size > events.Kilobytes(limit)<<10 {
		return nil, tooLarge
	}
	j.runner.log.Info("fetched an image", "job", j.task.Job, "image", plan.Image, "kb", image.size)
	return image, nil
}
