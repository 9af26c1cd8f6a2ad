package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// dataFile matches the names of files that the data profile reads best. The page has the same rule.
var dataFile = regexp.MustCompile(`(?i)\.([ct]sv(\.gz)?|xls[xmb]?|ods|parquet|pdf)$`)

// chooseProfile takes the data profile for a table, unless a profile was named or the default one has pandas.
func (c *askCommand) chooseProfile(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	if c.Profile != "" {
		return nil
	}
	at := slices.IndexFunc(c.Files, holdsData)
	if at < 0 {
		return nil
	}
	profiles, err := offeredProfiles(ctx, s)
	if err != nil {
		return err
	}
	if _, err := sandbox.FindProfile(profiles, "data"); err == nil && !slices.Contains(profiles[0].Packages, "pandas") {
		c.Profile = "data"
		console.Say("using the data profile, which has pandas, for %s; --profile chooses another", c.Files[at])
	}
	return nil
}

// holdsData reports whether the path is such a file, or a folder with one that is not hidden.
func holdsData(path string) (found bool) {
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && dataFile.MatchString(name):
			found = true
			return fs.SkipAll
		}
		return nil
	}) // whatever is wrong with the path is reported when it is read
	return found || dataFile.MatchString(path)
}

// offeredProfiles returns the gateway's profiles, or else this machine's, the default first.
func offeredProfiles(ctx context.Context, s *setting.Settings) (profiles []sandbox.Profile, err error) {
	if s.URL == "" {
		return s.OfferedProfiles()
	}
	remote, err := gatewayClient(s)
	if err != nil {
		return nil, err
	}
	info, err := remote.Info(ctx)
	for _, profile := range info.Profiles {
		profiles = append(profiles, profile.Profile)
	}
	return profiles, err
}
